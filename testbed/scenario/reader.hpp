// Reads a scenario file. docs/scenarios.md describes the format.
#pragma once

#include "testbed/model/scenario.hpp"
#include "testbed/scenario/values.hpp"

namespace potluck::testbed {

// Throws BadInput with the file and the line. `read_file` gives the traces that it names.
Scenario read_scenario(std::string yaml, const std::string& path, const Changes& changes, const ReadFile& read_file);

// For every node. A bare name keeps the parameters that the scenario gives that policy.
void impose_policy(Scenario& scenario, const std::string& policy);

}  // namespace potluck::testbed
