#include "tests/bench/figures.hpp"

#include <algorithm>

#include "node/host/posix.hpp"
#include "protocol/text.hpp"

namespace potluck::bench {

double seconds_of(const std::function<void()>& action) {
  const Instant start = host::now().instant;
  action();
  return to_seconds(host::now().instant - start);
}

double number_after(const std::string& text, std::string_view label) {
  if (!text.contains(label)) throw std::runtime_error(sprint("expected {} in {}", label, cited(text)));
  return std::stod(text.substr(text.find(label) + label.size()));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::string median_and_range(const std::vector<double>& values, int decimals) {
  return sprint("{1:.{0}f} ({2:.{0}f} to {3:.{0}f})", decimals, median(values), std::ranges::min(values),
                std::ranges::max(values));
}

}  // namespace potluck::bench
