// One seed of the torture: a pool, its jobs and its mishaps, and then calm, in which every job has to end.
#pragma once

#include <array>

#include "testbed/torture/storm.hpp"

namespace potluck::torture {

// What seldom happens by itself, and has to be seen to happen for a torture to mean much.
enum class Path : std::uint8_t { takeover, two_leads, merge, late_result, lost_hand_off };
inline constexpr std::array<std::string_view, 5> path_names{"takeover", "two_leads", "merge", "late_result",
                                                            "lost_hand_off"};

struct Outcome {
  std::vector<testbed::Violation> violations;  // Their times count from the end of the pool's forming.
  std::array<bool, path_names.size()> paths{};
  std::uint64_t digest = 0;
};

struct Hooks {
  std::function<void(std::string_view line)> tell;  // The story: mishaps, users' actions and the nodes' logs.
  std::function<void(sim::Machine&, Effects&)> sabotage;
};

Outcome run_trial(std::uint64_t seed, const Hooks& hooks = {});

}  // namespace potluck::torture
