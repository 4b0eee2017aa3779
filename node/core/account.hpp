// How a job stands, and why, as told to clients.
#pragma once

#include "node/core/custody.hpp"

namespace potluck {

JobStatus status_of(const Custody& custody, Office& office);

// The node must lead the job, or have its final ledger. `task` is 0 for all of them.
Explanation explain(const Custody& custody, Task task, Office& office);

}  // namespace potluck
