#include "testbed/sim/simulated_pool.hpp"

namespace potluck::sim {

using testbed::Departure;
using Power = Machine::Power;

Machine& SimulatedPool::add_machine(MachinePlan plan) {
  Machine& machine =
      machines_.emplace_back(world_, network_, static_cast<NodeIndex>(machines_.size()), std::move(plan));
  network_.add(machine);
  leaving_.push_back(false);
  return machine;
}

void SimulatedPool::settle_all() {
  while (!world_.unsettled.empty()) {
    Machine* machine = world_.unsettled.back();
    world_.unsettled.pop_back();
    machine->settle();
  }
}

bool SimulatedPool::step(Instant deadline) {
  if (world_.unsettled.empty()) {
    const Instant next = std::max(world_.agenda.next().value_or(Instant::max()), now());
    const Instant when = std::min(next, deadline);
    world_.agenda.set_time({when, world_.agenda.wall() + (when - now())});
    if (next > deadline || !world_.agenda.run_one()) return false;
  }
  settle_all();
  return true;
}

void SimulatedPool::bring_up(NodeIndex node) {
  Machine& machine = machines_[node];
  if (leaving_[node] && machine.has_node()) machine.stop(Power::stopped);
  leaving_[node] = false;
  if (machine.power() != Power::running) machine.start();
}

void SimulatedPool::take_down(NodeIndex node, Departure how) {
  Machine& machine = machines_[node];
  switch (how) {
    case Departure::crash:
      machine.stop(Power::stopped);
      break;
    case Departure::vanish:
      machine.stop(Power::off);
      break;
    case Departure::sleep:
      machine.sleep();
      break;
    case Departure::leave:
      leaving_[node] = true;
      machine.ask({request::Shutdown{}}, [](const Reply& /*farewell*/) {});
      break;
  }
}

void SimulatedPool::set_hardware(NodeIndex node, const testbed::Hardware& hardware) {
  machines_[node].hardware = hardware;
}

void SimulatedPool::ask(NodeIndex node, Request::Body request, OnReply on_reply) {
  machines_[node].ask({std::move(request)}, std::move(on_reply));
}

Content SimulatedPool::place_input(NodeIndex node, JobId job, std::uint64_t bytes) {
  return machines_[node].disk().keep(job, {}, bytes);
}

}  // namespace potluck::sim
