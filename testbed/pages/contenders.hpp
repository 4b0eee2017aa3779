// What the figures of a comparison share: a policy has the same pen in all of them.
#pragma once

#include "testbed/pages/drawing.hpp"
#include "testbed/report/comparison.hpp"

namespace potluck::testbed {

class Policies {
 public:
  explicit Policies(const Comparison& comparison);

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] std::size_t place_of(const Contender& contender) const;
  [[nodiscard]] Pen pen_of(const Contender& contender) const { return series_pen(place_of(contender)); }
  [[nodiscard]] std::vector<LegendEntry> legend() const;

 private:
  std::vector<std::string> names_;
};

// The contenders that agree in the varied values.
struct Heat {
  std::string values;  // "rate=5/s, count=10"
  std::vector<const Contender*> contenders;
};

// In order of first appearance. The varied key at `ignored` may differ within a heat.
std::vector<Heat> heats_of(const Comparison& comparison, std::optional<std::size_t> ignored = {});

std::size_t seeds_of(const Comparison& comparison);

}  // namespace potluck::testbed
