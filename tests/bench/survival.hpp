// How soon a job gets over the loss of a node, and what that readiness costs.
#pragma once

#include "tests/bench/measurements.hpp"

namespace potluck::bench {

void measure_recovery(const Plan& plan);
void measure_false_alarms(const Plan& plan);
void measure_keepers(const Plan& plan);

}  // namespace potluck::bench
