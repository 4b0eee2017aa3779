// Plays a scenario on simulated machines, and watches their disks and their links for broken guarantees.
#pragma once

#include "testbed/model/director.hpp"
#include "testbed/sim/simulated_pool.hpp"

namespace potluck::sim {

class Simulation {
 public:
  Simulation(const testbed::Scenario& scenario, std::uint64_t seed);

  [[nodiscard]] World& world() { return pool_.world(); }

  // Calls `on_progress` every few milliseconds of work.
  testbed::History run(const testbed::OnProgress& on_progress = nullptr) &&;

 private:
  // The pool, as the director meets it. What a node tells a client must be true of its disk.
  class CheckedPool final : public SimulatedPool {
   public:
    using SimulatedPool::SimulatedPool;
    void ask(NodeIndex node, Request::Body request, OnReply on_reply) override;
    testbed::Referee* referee = nullptr;
  };

  struct Offered {
    JobId job{};
    std::uint32_t tasks = 0;  // None for a copy, which moves nothing.
  };

  Behaviour behave(const Job& job, const Launch& launch);
  void on_durable(Machine& machine, const Record& record);
  void on_sent(Machine& from, const Machine& to, const Transmit& order);

  CheckedPool pool_;
  testbed::History& history_ = pool_.world().history;
  testbed::Director director_;
  Lookup<RequestId, Offered> offered_;  // Batches that are not answered yet.
};

}  // namespace potluck::sim
