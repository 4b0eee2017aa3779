// How a job's description and its roster are handed to another node, and checked there.
#pragma once

#include "node/core/local_queue.hpp"

namespace potluck {

std::shared_ptr<const Description> describe(const Job& job, const Member& origin);

// Without a job, unless it is the roster's, and a member of this pool has signed it.
Brief check(const Description& description, const RosterPtr& roster, View& view, const Crypto& crypto);

// Null if neither the view nor the roster has its passport.
MemberPtr lead_of(const Roster& roster, View& view);

// Puts the keepers into the view, so that they can be dialled.
void learn_keepers(std::span<const Passport> passports, View& view);

}  // namespace potluck
