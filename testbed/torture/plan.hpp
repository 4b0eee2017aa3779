// What one seed of the torture does to a pool. None of it depends on what the nodes do.
#pragma once

#include "testbed/sim/machine.hpp"

namespace potluck::torture {

using sim::NodeIndex;

struct NodePlan {
  sim::MachinePlan machine;
  double speed = 1;
  Duration disk_latency{};
  enum class Flaw : std::uint8_t { none, lacks_programs, fails_everything } flaw{};
};

struct Action {
  enum class Kind : std::uint8_t { cancel, retry, remove };
  Kind kind{};
  Duration after{};  // The submission, or the action before.
};

struct JobPlan {
  Duration at{};
  NodeIndex origin = 0;
  JobSpec spec;
  Duration work{};  // Of a typical task.
  std::uint64_t input_bytes = 0;
  std::uint64_t output_bytes = 0;
  std::uint64_t checkpoint_bytes = 0;
  std::uint32_t failing_percent = 0;  // Of its tasks, at every attempt.
  std::uint32_t flaky_percent = 0;    // Of its attempts.
  std::optional<Task> poison;         // Brings down every node that runs it.
  std::vector<Action> actions;
};

struct Mishap {
  enum class Kind : std::uint8_t {
    crash,
    leave,
    clock_jump,
    slow_processor,
    vanish,
    sleep,
    move,  // It comes back at another address.
    partition,
    one_way_cut,
    slow_disk,
    full_disk,
    lose_ledgers,
    go_for_good,
  };

  Kind kind{};
  Duration at{};
  Duration lasts{};
  NodeIndex node = 0;
  std::vector<NodeIndex> side;  // Of a partition or a cut.
};
std::string_view to_string(Mishap::Kind kind);

// The first node always shares work, has a slot and keeps its address, so every job can end and the pool can
// always form again.
struct Plan {
  testbed::NetworkPlan network;
  std::vector<NodePlan> nodes;
  std::vector<JobPlan> jobs;
  std::vector<Mishap> mishaps;
  Duration storm{};  // All mishaps have ended by then.
};

Plan draw_plan(std::uint64_t seed);

}  // namespace potluck::torture
