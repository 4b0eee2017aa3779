// Godfrey's availability traces: a line for each host, with its name, a count and that many intervals.

#include <algorithm>
#include <set>

#include "protocol/units.hpp"
#include "testbed/traces/formats.hpp"
#include "testbed/traces/intervals.hpp"

namespace potluck::testbed {
namespace {

bool has_the_times_it_counts(const std::vector<std::string_view>& words) {
  return words.size() % 2 == 0 && parse_number(words[1]) == (words.size() / 2) - 1;
}

}  // namespace

bool starts_avt(const Records& first) {
  // A job that was submitted after 8 seconds has the same shape, but its record has a -1 somewhere.
  return has_the_times_it_counts(first.words()) && std::ranges::count(first.words(), "-1") == 0;
}

Trace parse_avt(const TraceText& file) {
  Availability trace;
  Availability::Interval span = no_span;
  std::set<std::string_view> names;
  for (Records records(file); records.next();) {
    const std::vector<std::string_view>& words = records.words();
    if (!has_the_times_it_counts(words)) {
      records.spot().fail("host {} needs a count of intervals and then two times for each", cited(words[0]));
    }
    if (!names.insert(words[0]).second) records.spot().fail("host {} is listed twice", cited(words[0]));
    Intervals up;
    for (std::size_t at = 2; at < words.size(); at += 2) {
      up.push_back(parse_interval(words[at], words[at + 1], records.spot()));
      widen(span, up.back());
    }
    trace.intervals += up.size();
    trace.hosts.push_back({std::string(words[0]), joined(std::move(up))});
  }
  const bool in_unix_time = span.begin > std::chrono::years(10);
  if (!in_unix_time) span.begin = 0s;
  fit_to_span(trace, span);
  return {"AVT", std::move(trace)};
}

}  // namespace potluck::testbed
