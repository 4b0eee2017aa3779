// A whole pool in one thread and in simulated time. The nodes are the real ones, and so are their encoded
// messages. The same seed gives the same run.
#pragma once

#include "testbed/sim/network.hpp"

namespace potluck::sim {

class SimulatedPool : public testbed::Stage {
 public:
  SimulatedPool(const testbed::NetworkPlan& network, testbed::History drawn) : world_(network, std::move(drawn)) {}

  // It is off until it is started.
  Machine& add_machine(MachinePlan plan);

  [[nodiscard]] Machine& operator[](std::size_t index) { return machines_.at(index); }
  [[nodiscard]] std::size_t size() const { return machines_.size(); }
  [[nodiscard]] World& world() { return world_; }
  [[nodiscard]] Network& network() { return network_; }
  [[nodiscard]] Instant now() const { return world_.agenda.now(); }

  // Does the next thing that is due. If nothing is before the deadline, lets the time pass and returns false.
  bool step(Instant deadline);

  void bring_up(NodeIndex node) override;
  void take_down(NodeIndex node, testbed::Departure how) override;
  void set_hardware(NodeIndex node, const testbed::Hardware& hardware) override;
  void ask(NodeIndex node, Request::Body request, OnReply on_reply) override;
  Content place_input(NodeIndex node, JobId job, std::uint64_t bytes) override;

 private:
  void settle_all();

  World world_;
  std::deque<Machine> machines_;
  Network network_{world_, machines_};
  std::vector<bool> leaving_;
};

}  // namespace potluck::sim
