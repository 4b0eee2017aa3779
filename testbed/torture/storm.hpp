// Brings a plan's mishaps down on a simulated pool, and ends each in its time.
#pragma once

#include "testbed/sim/simulated_pool.hpp"
#include "testbed/torture/plan.hpp"

namespace potluck::torture {

using Narrate = std::function<void(std::string_view who, std::string_view what)>;

class Storm {
 public:
  Storm(sim::SimulatedPool& pool, const Plan& plan, Narrate narrate)
      : pool_(pool), plan_(plan), narrate_(std::move(narrate)), states_(plan.nodes.size()) {}

  void begin();
  void strike(const Mishap& mishap);

  [[nodiscard]] bool is_gone(NodeIndex node) const { return states_[node].gone; }

  // Whether any disk has been lost, with whatever it alone had.
  [[nodiscard]] bool lost_a_disk() const { return lost_a_disk_; }

  // Whether no node was ever out of touch but for one at a time, which had plainly stopped.
  [[nodiscard]] bool was_gentle() const { return gentle_; }

 private:
  struct State {
    std::uint32_t outages = 0;
    bool gone = false;
  };

  std::function<void()> take_down(NodeIndex node, testbed::Departure how);
  std::function<void()> cut(const Mishap& mishap);
  std::function<void()> ail(const Mishap& mishap);
  void revive(NodeIndex node);

  sim::SimulatedPool& pool_;
  const Plan& plan_;
  Narrate narrate_;
  std::vector<State> states_;
  bool lost_a_disk_ = false;
  bool gentle_ = true;
  Instant quiet_from_{};
};

}  // namespace potluck::torture
