// Draws a scenario's machines, jobs and faults for one seed. None of it depends on what the nodes do.
#pragma once

#include <stdexcept>

#include "testbed/model/history.hpp"

namespace potluck::testbed {

// The most that one run may hold.
inline constexpr std::uint32_t most_nodes = 100'000;
inline constexpr std::uint32_t most_jobs = 10'000'000;
inline constexpr std::uint32_t most_tasks = 50'000'000;

// The scenario turns out to ask for what cannot be done.
class Unplayable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// With its nodes, jobs and tasks, and nothing seen yet.
History draw_history(const Scenario& scenario, std::uint64_t seed);

// Whom the scenario's fault with this number strikes.
std::vector<NodeIndex> draw_victims(const Scenario& scenario, std::uint64_t seed, std::size_t fault);

// When one node comes and goes, without end. Times count from the start.
class Comings {
 public:
  Comings(const Scenario& scenario, std::uint64_t seed, NodeIndex node);

  [[nodiscard]] bool up() const { return up_; }
  [[nodiscard]] std::optional<Duration> next_change() const { return next_; }
  void advance();

 private:
  void follow_trace(Duration now);

  const Churn& churn_;
  Random random_;
  const Availability::Host* host_ = nullptr;
  bool up_ = true;
  std::optional<Duration> next_;
};

}  // namespace potluck::testbed
