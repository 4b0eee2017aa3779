// A slot's runner: confines itself once for a job, then runs group after group of its tasks.
#pragma once

#include "node/host/sandbox.hpp"
#include "protocol/slot.hpp"

namespace potluck::host {

// Sent in place of a Group, it interrupts the task that is running, if one is.
inline constexpr std::string_view interruption;

// Reads Groups from the socket and answers with SlotNews. When the socket closes, because the node says
// stop or has died, it kills whatever is running and exits.
[[noreturn]] void run_runner(const SandboxPlan& plan, const std::string& workspace, const RunnerOrder& order,
                             int socket);

}  // namespace potluck::host
