// The random side of a scenario. Values are in seconds, bytes or bits a second, or have no unit.
#pragma once

#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "protocol/random.hpp"
#include "protocol/time.hpp"

namespace potluck::testbed {

// Each use of chance has a stream of its own, so that what one draws changes nothing for another: with
// the same seed, every policy meets the same machines, jobs and faults.
Random stream_for(std::uint64_t seed, std::string_view purpose, std::uint64_t index = 0);

// Above 0 and below 1.
double draw_fraction(Random& random);

// Rounded to a microsecond, so that the last bits of a library's logarithm decide nothing, and at most ten years.
Duration duration_of(double seconds);

struct Distribution {
  struct Constant {
    double value;
  };
  struct Uniform {
    double min = 0;
    double max = 0;
  };
  struct Lognormal {
    double mean = 0;   // Of the values.
    double sigma = 0;  // Of their logarithm.
  };
  struct Weibull {  // With a shape of 1, the exponential distribution.
    double shape = 1;
    double scale = 0;
  };
  struct Gamma {
    double shape = 1;
    double scale = 0;
  };
  struct Listed {
    std::shared_ptr<const std::vector<double>> values;
  };

  std::variant<Constant, Uniform, Lognormal, Weibull, Gamma, Listed> form;

  static Distribution constant(double value) { return {Constant{value}}; }
  static Distribution exponential(double mean) { return {Weibull{1, mean}}; }

  [[nodiscard]] double mean() const;
  double draw(Random& random) const;
  Duration draw_duration(Random& random) const { return duration_of(draw(random)); }

  // What is left of a period that is under way at a random moment. Long periods are the likelier to be met.
  double draw_remainder(Random& random) const;
};

}  // namespace potluck::testbed
