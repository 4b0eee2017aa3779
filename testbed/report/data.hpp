// Results for other programs to read. docs/testbed.md describes the keys, the events and the columns.
#pragma once

#include <functional>
#include <map>

#include "testbed/report/comparison.hpp"
#include "testbed/traces/readers.hpp"

namespace potluck::testbed {

struct TortureSummary {
  std::uint32_t seeds = 0;
  std::uint64_t first_seed = 0;
  std::map<std::string_view, std::uint32_t> paths;  // How many seeds reached each.
  std::map<std::uint64_t, Violation> failures;      // The first of each seed that has any.
};

std::string replay_command(std::uint64_t seed);

// Each is one line of JSON.
std::string to_json(const TortureSummary& summary);
std::string to_json(const History& history, std::span<const Figure> figures);
std::string to_json(const Comparison& comparison);
std::string to_json(const Trace& trace);

// A line of JSON for each event, in order of time.
void write_events(const History& history, const std::function<void(std::string_view)>& write);

// A heading, and a row for each run.
std::string to_csv(const Comparison& comparison);

}  // namespace potluck::testbed
