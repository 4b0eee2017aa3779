// A run's intervals, in seconds from its start, and their sums over columns of pixels.
#pragma once

#include <algorithm>

#include "testbed/model/history.hpp"
#include "testbed/pages/drawing.hpp"

namespace potluck::testbed {

struct Period {
  double begin = 0;
  double end = 0;
};

// The part that lies within the run.
Period period_of(const History& history, Instant begin, std::optional<Instant> end);

// Joins it to the last if it begins within `gap` of that one's end. Add them in order of their beginnings.
void add_period(std::vector<Period>& periods, Period period, double gap = 0);

class Downtime {
 public:
  explicit Downtime(const History& history);

  [[nodiscard]] std::span<const Period> of(NodeIndex node) const { return periods_[node]; }

  // Visits the parts of an execution during which its node was not asleep.
  template <class Visit>
  void for_each_awake(const Execution& execution, Visit visit) const {
    Period rest = period_of(history_, execution.started, execution.ended);
    const std::span<const Period> down = of(execution.node);
    for (auto next = std::ranges::upper_bound(down, rest.begin, {}, &Period::end);
         next != down.end() && next->begin < rest.end; ++next) {
      if (next->begin > rest.begin) visit(Period{rest.begin, next->begin});
      if (next->end >= rest.end) return;
      rest.begin = next->end;
    }
    visit(rest);
  }

 private:
  const History& history_;
  std::vector<std::vector<Period>> periods_;
};

// A level over time, as its mean in each of a fixed number of columns. Adding takes constant time.
class Columns {
 public:
  static constexpr std::size_t count = 400;

  explicit Columns(double seconds) : width_(seconds > 0 ? seconds / count : 1.0 / count) {}

  void add(Period period, double level = 1);
  void add_at(double time, double amount = 1);  // To one column, whole.

  [[nodiscard]] std::vector<double> levels() const;
  [[nodiscard]] std::vector<double> running_totals() const;
  [[nodiscard]] std::string width_in_words() const;

 private:
  [[nodiscard]] std::size_t column_of(double time) const;

  double width_;
  std::vector<double> changes_ = std::vector<double>(count + 1);  // From the column before.
};

// The columns' tops, from left to right.
std::vector<Point> steps_of(const Plot& plot, std::span<const double> levels);

// The same, closed along the bottom of the plot.
std::vector<Point> area_under(const Plot& plot, std::span<const double> levels);

}  // namespace potluck::testbed
