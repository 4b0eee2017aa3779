// A whole pool in one thread and in simulated time. The nodes are the real ones, and so are their encoded
// messages. The same seed gives the same run.
#pragma once

#include "testbed/sim/network.hpp"

namespace potluck::sim {

class SimulatedPool {
 public:
  explicit SimulatedPool(std::uint64_t seed);
  SimulatedPool(const SimulatedPool&) = delete;
  SimulatedPool& operator=(const SimulatedPool&) = delete;

  // A node in a pool of its own.
  Machine& add_stranger(MachinePlan plan);

  // The first founds the pool; the others join it with a ticket from the first.
  void add(std::size_t count, const MachinePlan& plan);

  [[nodiscard]] Machine& operator[](std::size_t index) { return machines_.at(index); }
  [[nodiscard]] std::size_t size() const { return machines_.size(); }
  [[nodiscard]] World& world() { return world_; }
  [[nodiscard]] Network& network() { return network_; }
  [[nodiscard]] Instant now() const { return world_.agenda.now(); }

  void run_for(Duration duration);

  // False if the time ran out first.
  bool run_until(const std::function<bool()>& condition, Duration limit);

  // Runs until the node has answered.
  Reply::Body ask(std::size_t machine, Request::Body request, std::optional<NodeId> lead = std::nullopt);

  // Cuts every path between the two groups.
  void partition(const std::vector<std::size_t>& one, const std::vector<std::size_t>& other);

 private:
  void advance_to(Instant when);

  World world_;
  std::deque<Machine> machines_;
  Network network_{world_, machines_};
};

}  // namespace potluck::sim
