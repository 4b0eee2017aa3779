// Scales, with round ticks in a unit that suits the range.
#pragma once

#include <string>
#include <vector>

namespace potluck::testbed {

struct Axis {
  struct Tick {
    double value = 0;
    std::string label;
  };

  std::string title;
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  std::vector<Tick> ticks;

  // From 0 at `low` to 1 at `high`. What lies beyond an end is put there.
  [[nodiscard]] double share(double value) const;
};

// What an axis measures. The key implies the unit, as for `in_words`.
struct Measured {
  std::string name;
  std::string key;
  bool whole = false;
};

// Both are widened to round numbers.
Axis linear_axis(const Measured& measured, double low, double high, int most_steps = 5);
Axis logarithmic_axis(const Measured& measured, double low, double high);  // For `low` above 0.

// Ends where the run does.
Axis time_axis(double seconds);

// The labels stand at 0, 1, 2 and so on.
Axis category_axis(std::string title, const std::vector<std::string>& labels);

}  // namespace potluck::testbed
