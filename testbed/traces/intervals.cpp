#include "testbed/traces/intervals.hpp"

#include <algorithm>

namespace potluck::testbed {

Availability::Interval parse_interval(std::string_view begin, std::string_view end, const Spot& spot) {
  const auto time = [&spot](std::string_view text) {
    return spot.duration(spot.not_negative(text, "a time"), 1s, "a time");
  };
  const Availability::Interval interval{time(begin), time(end)};
  if (interval.end < interval.begin) spot.fail("the interval from {} to {} runs backwards", cited(begin), cited(end));
  return interval;
}

Intervals joined(Intervals intervals) {
  std::ranges::sort(intervals, {}, &Availability::Interval::begin);
  Intervals result;
  for (const Availability::Interval& interval : intervals) {
    if (!result.empty() && interval.begin <= result.back().end) {
      result.back().end = std::max(result.back().end, interval.end);
    } else if (interval.begin < interval.end) {
      result.push_back(interval);
    }
  }
  return result;
}

Intervals difference(const Intervals& kept, const Intervals& removed) {
  Intervals result;
  for (Availability::Interval rest : kept) {
    auto gap = std::ranges::upper_bound(removed, rest.begin, {}, &Availability::Interval::end);
    for (; gap != removed.end() && gap->begin < rest.end; ++gap) {
      if (rest.begin < gap->begin) result.push_back({rest.begin, gap->begin});
      rest.begin = gap->end;
    }
    if (rest.begin < rest.end) result.push_back(rest);
  }
  return result;
}

void fit_to_span(Availability& trace, Availability::Interval span) {
  trace.length = std::max(span.begin, span.end) - span.begin;
  for (Availability::Host& host : trace.hosts) {
    for (Availability::Interval& up : host.up) up = {up.begin - span.begin, up.end - span.begin};
  }
}

void widen(Availability::Interval& span, Availability::Interval interval) {
  span = {std::min(span.begin, interval.begin), std::max(span.end, interval.end)};
}

}  // namespace potluck::testbed
