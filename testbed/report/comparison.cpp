#include "testbed/report/comparison.hpp"

#include <boost/math/distributions/students_t.hpp>

namespace potluck::testbed {

Trial trial_of(const History& history) {
  constexpr std::size_t steps = 1000;
  Trial trial{history.seed,       figures_of(history), responses_of(history),
              history.violations, history.notes,       history.digest.value()};
  if (trial.responses.size() > steps + 1) {
    std::vector<double> quantiles;
    for (std::size_t step = 0; step <= steps; ++step)
      quantiles.push_back(trial.responses[step * (trial.responses.size() - 1) / steps]);
    trial.responses = std::move(quantiles);
  }
  return trial;
}

std::optional<Estimate> Contender::estimate(std::string_view key) const {
  std::vector<double> sample;
  for (const Trial& trial : trials) {
    const std::optional<double> value = value_of(trial.figures, key);
    if (!value) return std::nullopt;
    sample.push_back(*value);
  }
  const auto count = static_cast<double>(sample.size());
  Estimate estimate;
  for (const double value : sample) estimate.mean += value;
  estimate.mean /= count;
  if (sample.size() < 2) return estimate;
  double squares = 0;
  for (const double value : sample) squares += (value - estimate.mean) * (value - estimate.mean);
  estimate.margin = quantile(boost::math::students_t(count - 1), 0.975) * std::sqrt(squares / (count - 1) / count);
  return estimate;
}

}  // namespace potluck::testbed
