// Several runs of one scenario, side by side.
#pragma once

#include "testbed/model/figures.hpp"

namespace potluck::testbed {

// What is kept of one run.
struct Trial {
  std::uint64_t seed = 0;
  std::vector<Figure> figures;
  std::vector<double> responses;  // Up to 1,001 evenly spaced quantiles, from the least to the greatest.
  std::vector<Violation> violations;
  std::vector<std::string> notes;
  std::uint64_t digest = 0;
};

Trial trial_of(const History& history);

struct Estimate {
  double mean = 0;
  std::optional<double> margin;  // Half the width of the 95% interval, by Student's t. None from one run.
};

// One policy under one choice of the varied values.
struct Contender {
  std::string policy;
  std::vector<std::string> values;  // As typed, one for each varied key.
  std::vector<Trial> trials;        // Every contender has the same seeds, in the same order.

  // None unless every run has the figure: a mean of only the runs that ended would flatter.
  [[nodiscard]] std::optional<Estimate> estimate(std::string_view key) const;
};

struct Comparison {
  std::string scenario;
  std::vector<std::string> varied;    // Dotted paths.
  std::vector<Contender> contenders;  // For each choice of values, every policy in turn.
};

}  // namespace potluck::testbed
