// Sets of times, for the readers of availability.
#pragma once

#include "testbed/model/traces.hpp"
#include "testbed/traces/trace_text.hpp"

namespace potluck::testbed {

using Intervals = std::vector<Availability::Interval>;

// From times in seconds.
Availability::Interval parse_interval(std::string_view begin, std::string_view end, const Spot& spot);

// The same times in ascending intervals, of which none is empty or touches the next.
Intervals joined(Intervals intervals);

// The times in `kept` that are not in `removed`. Both must be joined, as the result is.
Intervals difference(const Intervals& kept, const Intervals& removed);

// Makes the trace last for `span`, and counts its times from the beginning of that.
void fit_to_span(Availability& trace, Availability::Interval span);

// Widens `span` to hold `interval`. Start from `no_span`.
constexpr Availability::Interval no_span{Duration::max(), Duration::zero()};
void widen(Availability::Interval& span, Availability::Interval interval);

}  // namespace potluck::testbed
