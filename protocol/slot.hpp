// What passes between a node and whatever runs its tasks.
#pragma once

#include <optional>
#include <vector>

#include "protocol/launch.hpp"
#include "protocol/result.hpp"

namespace potluck {

// Short tasks go to a slot several at a time. Once a group has taken this long, the slot sends the
// results so far and gives back the tasks it has not begun, so that one slow task holds up no other.
inline constexpr Duration group_time_limit = 100ms;

struct Group {
  std::vector<Launch> launches;  // Run one after another.
  bool live = false;
};

struct SlotNews {
  std::vector<Result> results;  // For the group's next tasks, in order.
  std::uint32_t returned = 0;   // This many, from the group's end, will not be run.
  std::optional<LiveOutput> live;
  // Saved by the one task of the group, which is also returned. It is opaque to the node, and like no other content.
  std::optional<Content> checkpoint;
  std::string fault;  // The machine's, not the task's. The rest of the group is not run.
};

// Asks the launcher for a runner.
struct RunnerOrder {
  JobId job{};
  Bytes alias;
  bool checkpoints = false;
};

}  // namespace potluck
