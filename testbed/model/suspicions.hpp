// Holds what nodes believed of each other against what was true.
#pragma once

#include "testbed/model/history.hpp"

namespace potluck::testbed {

// Marks the false alarms.
void judge_suspicions(History& history);

// The times, after the start, that a node which was up went down.
std::vector<const Trouble*> departures_of(const History& history);

// For each time that a node crashed, vanished or fell asleep: how long until another first gave up on it.
// Those that were over before anybody noticed are left out.
std::vector<Duration> times_to_notice(const History& history);

// For each node, the places in `troubles` of the times when it was down.
std::vector<std::vector<std::size_t>> outages_by_node(const History& history);

}  // namespace potluck::testbed
