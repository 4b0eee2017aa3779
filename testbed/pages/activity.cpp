#include "testbed/pages/activity.hpp"

#include <numeric>

#include "testbed/report/words.hpp"

namespace potluck::testbed {

Period period_of(const History& history, Instant begin, std::optional<Instant> end) {
  const Instant first = std::max(std::min(begin, history.end), history.start);
  return {history.seconds(first), history.seconds(std::max(std::min(end.value_or(history.end), history.end), first))};
}

void add_period(std::vector<Period>& periods, Period period, double gap) {
  if (periods.empty() || period.begin > periods.back().end + gap) periods.push_back(period);
  periods.back().end = std::max(periods.back().end, period.end);
}

Downtime::Downtime(const History& history) : history_(history), periods_(history.nodes.size()) {
  for (const Trouble& trouble : history.troubles) {
    const Period period = period_of(history, trouble.begin, trouble.end);
    if (trouble.departure && period.end > period.begin) add_period(periods_[trouble.node], period);
  }
}

std::size_t Columns::column_of(double time) const {
  return static_cast<std::size_t>(std::clamp(time / width_, 0.0, count - 1.0));
}

void Columns::add(Period period, double level) {
  for (const auto& [time, change] : {std::pair{period.begin, level}, std::pair{period.end, -level}}) {
    const std::size_t column = column_of(time);
    const double before = (time / width_) - static_cast<double>(column);
    changes_[column] += change * (1 - before);
    changes_[column + 1] += change * before;
  }
}

void Columns::add_at(double time, double amount) {
  changes_[column_of(time)] += amount;
  changes_[column_of(time) + 1] -= amount;
}

std::vector<double> Columns::levels() const {
  std::vector<double> levels(count);
  std::partial_sum(changes_.begin(), changes_.end() - 1, levels.begin());
  for (double& level : levels) level = level < 1e-7 ? 0 : level;  // What rounding leaves of a sum that is 0.
  return levels;
}

std::vector<double> Columns::running_totals() const {
  std::vector<double> totals = levels();
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  return totals;
}

std::string Columns::width_in_words() const {
  return width_ < 1 ? in_words("", width_ * 1000) + " ms" : in_words("width_s", width_);
}

std::vector<Point> steps_of(const Plot& plot, std::span<const double> levels) {
  const double width = plot.box.width / static_cast<double>(levels.size());
  std::vector<Point> points;
  for (std::size_t column = 0; column < levels.size(); ++column) {
    const double y = plot.at(0, levels[column]).y;
    for (const std::size_t edge : {column, column + 1})
      points.push_back({plot.box.left + (static_cast<double>(edge) * width), y});
  }
  return points;
}

std::vector<Point> area_under(const Plot& plot, std::span<const double> levels) {
  std::vector<Point> points = steps_of(plot, levels);
  points.insert(points.end(), {{plot.box.right(), plot.box.bottom()}, {plot.box.left, plot.box.bottom()}});
  return points;
}

}  // namespace potluck::testbed
