// The readers of a scenario's sections. Nodes come first, since the others name them.
#pragma once

#include "testbed/model/scenario.hpp"
#include "testbed/scenario/values.hpp"

namespace potluck::testbed {

// As NAME:KEY=VALUE,..., from that or from a map.
std::string read_policy(const Field& field);

void read_nodes(const Field& field, const Library& library, Scenario& scenario);
void read_network(const Field& field, const Library& library, Scenario& scenario);
void read_workload(const Field& field, const Library& library, Scenario& scenario);
void read_fault(const Field& field, Scenario& scenario);

// Ascending, from one name or a list. A name is a group's or, failing that, a cluster's or a node's.
std::vector<NodeIndex> read_selection(const Field& field, const Scenario& scenario);

}  // namespace potluck::testbed
