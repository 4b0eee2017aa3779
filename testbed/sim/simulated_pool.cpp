#include "testbed/sim/simulated_pool.hpp"

#include "protocol/invariant.hpp"

namespace potluck::sim {

SimulatedPool::SimulatedPool(std::uint64_t seed) : world_{.random = Random(seed)} {}

Machine& SimulatedPool::add_stranger(MachinePlan plan) {
  Machine& machine = machines_.emplace_back(world_, network_, machines_.size(), std::move(plan));
  machine.start();
  return machine;
}

void SimulatedPool::add(std::size_t count, const MachinePlan& plan) {
  for (; count > 0; --count) {
    const std::size_t index = add_stranger(plan).index();
    if (index == 0) continue;
    auto ticket = std::get<Ticket>(ask(0, request::Invite{.lifetime = 1h}));
    invariant(std::holds_alternative<Done>(ask(index, request::Join{std::move(ticket)})));
  }
}

void SimulatedPool::advance_to(Instant when) { world_.agenda.set_time({when, world_.agenda.wall() + (when - now())}); }

void SimulatedPool::run_for(Duration duration) {
  run_until([] { return false; }, duration);
}

bool SimulatedPool::run_until(const std::function<bool()>& condition, Duration limit) {
  const Instant deadline = now() + limit;
  while (!condition()) {
    const Instant next = world_.agenda.next().value_or(Instant::max());
    advance_to(std::min(next, deadline));
    if (next > deadline) return false;
    world_.agenda.run_one();
  }
  return true;
}

Reply::Body SimulatedPool::ask(std::size_t machine, Request::Body request, std::optional<NodeId> lead) {
  const auto answer = std::make_shared<Reply::Body>();
  machines_.at(machine).ask({std::move(request), lead}, [answer](Reply reply) { *answer = std::move(reply.body); });
  invariant(run_until([&answer] { return answer->index() != 0; }, 1min));
  return std::move(*answer);
}

void SimulatedPool::partition(const std::vector<std::size_t>& one, const std::vector<std::size_t>& other) {
  for (const std::size_t here : one) {
    for (const std::size_t there : other) {
      network_.block(here, there);
      network_.block(there, here);
    }
  }
}

}  // namespace potluck::sim
