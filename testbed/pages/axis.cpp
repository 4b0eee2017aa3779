#include "testbed/pages/axis.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "protocol/text.hpp"

namespace potluck::testbed {
namespace {

constexpr double rounding_slack = 1e-9;

struct AxisUnit {
  std::string_view name;
  double size = 1;
  double from = 0;  // The least range that it is used for.
};

AxisUnit unit_for(std::string_view key, double high) {
  const auto best = [high](std::initializer_list<AxisUnit> units) {
    AxisUnit chosen = *units.begin();
    for (const AxisUnit& unit : units) chosen = high >= unit.from ? unit : chosen;
    return chosen;
  };
  if (key.contains("bytes"))
    return best({{"B"}, {"kB", 1e3, 2e3}, {"MB", 1e6, 2e6}, {"GB", 1e9, 2e9}, {"TB", 1e12, 2e12}});
  if (key.ends_with("_s"))
    return best({{"ms", 1e-3}, {"s", 1, 0.5}, {"min", 60, 600}, {"h", 3600, 3 * 3600}, {"days", 86400, 4 * 86400}});
  if (key == "share" || key == "utilisation" || key == "wasted_work") return {"%", 0.01};
  if (key == "as_typed") return {};
  return best({{""}, {"thousands", 1e3, 1e4}, {"millions", 1e6, 8e5}});
}

std::string axis_title(std::string_view name, std::string_view unit) {
  return unit.empty() ? std::string(name) : sprint("{} ({})", name, unit);
}

Axis::Tick tick_at(double number, const AxisUnit& unit) { return {number * unit.size, sprint("{:.10g}", number)}; }

// The greatest of 1, 2, 5, 10, 20 and so on that is at most `value`, or the least that is at least `value`.
double round_number(double value, bool upwards) {
  constexpr std::array factors{1.0, 2.0, 5.0, 10.0};
  const double decade = std::pow(10.0, std::floor(std::log10(value)));
  double below = decade;
  for (const double factor : factors) {
    if (upwards && factor * decade >= value * (1 - rounding_slack)) return factor * decade;
    if (factor * decade <= value * (1 + rounding_slack)) below = factor * decade;
  }
  return below;
}

}  // namespace

double Axis::share(double value) const {
  const double within = std::clamp(value, low, high);
  return logarithmic ? std::log(within / low) / std::log(high / low) : (within - low) / (high - low);
}

Axis linear_axis(const Measured& measured, double low, double high, int most_steps) {
  if (high - low <= std::abs(high) * rounding_slack) high = low + std::max(std::abs(low), 1.0);
  const AxisUnit unit = unit_for(measured.key, high);
  const double step =
      std::max(round_number((high - low) / unit.size / most_steps, true), measured.whole ? 1 / unit.size : 0);
  const auto first = std::llround(std::floor((low / unit.size / step) + rounding_slack));
  const auto last = std::max(first + 1, std::llround(std::ceil((high / unit.size / step) - rounding_slack)));
  Axis axis{axis_title(measured.name, unit.name)};
  for (auto index = first; index <= last; ++index)
    axis.ticks.push_back(tick_at(static_cast<double>(index) * step, unit));
  axis.low = axis.ticks.front().value;
  axis.high = axis.ticks.back().value;
  return axis;
}

Axis logarithmic_axis(const Measured& measured, double low, double high) {
  const AxisUnit unit = unit_for(measured.key, std::sqrt(low) * std::sqrt(high) * 2);
  const double first = round_number(low / unit.size, false);
  const double last = round_number(std::max(high / unit.size, first * 2), true);
  Axis axis{axis_title(measured.name, unit.name) + ", log scale", first * unit.size, last * unit.size, true};
  for (auto power = std::lround(std::floor(std::log10(first))); power <= std::lround(std::log10(last)); ++power) {
    for (const double factor : {1.0, 2.0, 5.0}) {
      const double number = factor * std::pow(10.0, static_cast<double>(power));
      if (number < first * (1 - rounding_slack) || number > last * (1 + rounding_slack)) continue;
      axis.ticks.push_back(tick_at(number, unit));
      if (factor > 1 && last / first > 60) axis.ticks.back().label.clear();
    }
  }
  return axis;
}

Axis time_axis(double seconds) {
  Axis axis = linear_axis({"Time", "time_s"}, 0, seconds, 12);
  if (seconds > 0) axis.high = seconds;
  std::erase_if(axis.ticks, [&axis](const Axis::Tick& tick) { return tick.value > axis.high * (1 + rounding_slack); });
  return axis;
}

Axis category_axis(std::string title, const std::vector<std::string>& labels) {
  Axis axis{std::move(title), -0.5, std::max(static_cast<double>(labels.size()), 1.0) - 0.5};
  for (const std::string& label : labels) axis.ticks.push_back({static_cast<double>(axis.ticks.size()), label});
  return axis;
}

}  // namespace potluck::testbed
