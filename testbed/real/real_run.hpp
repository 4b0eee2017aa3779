// Plays a scenario on real nodes on loopback.
#pragma once

#include "testbed/model/director.hpp"

namespace potluck::testbed {

inline constexpr std::uint32_t most_real_nodes = 1000;

// Throws BadInput if the scenario asks for something that only a simulation can do.
void check_playable(const Scenario& scenario);

// However it ends, no process and no file of it is left. `on_progress` may throw to interrupt it.
History play_for_real(const Scenario& scenario, std::uint64_t seed, const OnProgress& on_progress);

}  // namespace potluck::testbed
