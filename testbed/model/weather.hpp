// All that befalls the machines: churn, background load and the listed faults.
#pragma once

#include <deque>

#include "testbed/model/script.hpp"
#include "testbed/model/stage.hpp"

namespace potluck::testbed {

class Weather {
 public:
  Weather(const Scenario& scenario, World& world, Stage& stage);

  // Takes down the nodes that churn has down at the start.
  void prepare();
  void start();

  [[nodiscard]] bool is_up(NodeIndex node) const { return machines_[node].outages == 0; }

  // Whether the node is up, or only kept down by something that will end.
  [[nodiscard]] bool will_be_up(NodeIndex node) const { return machines_[node].lasting_outages == 0; }
  [[nodiscard]] bool disk_is_full(NodeIndex node) const { return machines_[node].hardware.disk_full; }

  // Whether any listed fault is still to begin or to end, and when one last did.
  [[nodiscard]] bool faults_to_come() const { return changes_to_come_ > 0; }
  [[nodiscard]] Instant last_fault_change() const { return last_fault_change_; }

  std::function<void()> on_return;  // Of any node.

 private:
  struct Machine {
    std::uint32_t outages = 0;  // Churn and faults may overlap.
    std::uint32_t lasting_outages = 0;
    Departure how{};
    std::optional<std::size_t> churned;  // Its place among the troubles, while churn has it down.
    std::vector<const Fault*> ailments;
    double background = 0;
    Hardware hardware;
    std::uint32_t slots = 0;  // As last counted into the capacity.
    double speed = 0;
  };

  std::size_t note(NodeIndex node, std::string_view kind, std::optional<Departure> departure);
  std::size_t begin_outage(NodeIndex node, Departure how);
  void end_outage(NodeIndex node, std::size_t trouble);
  void refresh(NodeIndex node);

  void follow_churn(NodeIndex node, const Comings& comings);
  void schedule_churn(NodeIndex node, Comings& comings);
  void vary_background(NodeIndex node, const Background& background, Random random);

  // Each returns what ends it.
  std::function<void()> strike(const Fault& fault, NodeIndex node);
  std::vector<std::function<void()>> divide(const Fault::Partition& partition);
  void begin_fault(std::size_t index);

  const Scenario& scenario_;
  World& world_;
  Stage& stage_;
  std::vector<Machine> machines_;
  std::deque<std::pair<NodeIndex, Comings>> churners_;
  Capacity capacity_;
  bool started_ = false;
  std::size_t changes_to_come_ = 0;
  Instant last_fault_change_{};
};

}  // namespace potluck::testbed
