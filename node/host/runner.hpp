// A slot's runner: confines itself once for a job, then runs group after group of its tasks.
#pragma once

#include "node/host/sandbox.hpp"
#include "protocol/slot.hpp"

namespace potluck::host {

// Reads Groups from the socket and answers with SlotNews. When the socket closes, because the node says
// stop or has died, it kills whatever is running and exits.
[[noreturn]] void run_runner(const SandboxPlan& plan, const std::string& workspace, const RunnerOrder& order,
                             int socket);

}  // namespace potluck::host
