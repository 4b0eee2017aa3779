// Results for other programs to read. docs/testbed.md describes the keys, the events and the columns.
#pragma once

#include <functional>

#include "testbed/report/comparison.hpp"
#include "testbed/traces/readers.hpp"

namespace potluck::testbed {

// Each is one line of JSON.
std::string to_json(const History& history, std::span<const Figure> figures);
std::string to_json(const Comparison& comparison);
std::string to_json(const Trace& trace);

// A line of JSON for each event, in order of time.
void write_events(const History& history, const std::function<void(std::string_view)>& write);

// A heading, and a row for each run.
std::string to_csv(const Comparison& comparison);

}  // namespace potluck::testbed
