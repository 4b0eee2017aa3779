// Checks the guarantees for one job of a torture, from the disks, the processors and what its user was told.
#pragma once

#include "testbed/model/referee.hpp"
#include "testbed/torture/user.hpp"

namespace potluck::torture {

class Inspector {
 public:
  Inspector(sim::SimulatedPool& pool, const Plan& plan, const Storm& storm, const User& user, testbed::Referee& referee)
      : pool_(pool), plan_(plan), storm_(storm), user_(user), referee_(referee) {}

  void on_acknowledged(bool pool_is_whole);
  void on_start(Task task, const sim::Behaviour& behaviour);
  void on_result(sim::Machine& machine, const Result& result);
  void on_second_result(Task task);

  // What is still to happen before the job can be judged. Empty if nothing is.
  [[nodiscard]] std::string unfinished_business() const;
  [[nodiscard]] bool can_end() const;
  void judge();

 private:
  using Stored = sim::Disk::StoredJob;

  [[nodiscard]] JobId id() const { return user_.plan().spec.id; }
  [[nodiscard]] const Stored* copy_on(NodeIndex node) const;
  [[nodiscard]] const Stored* best_copy() const;
  [[nodiscard]] std::string flaw_of(sim::Machine& machine, const Result& result) const;
  void judge_failure(const Result& result);
  void judge_ending(const Stored& ledger);
  void blow(std::string_view guarantee, const std::string& what);

  sim::SimulatedPool& pool_;
  const Plan& plan_;
  const Storm& storm_;
  const User& user_;
  testbed::Referee& referee_;
  std::map<Task, std::vector<std::uint32_t>> starts_;  // Executions that ran anything.
  std::set<std::size_t> failing_;                      // Executions that are to fail if they get to their end.
};

}  // namespace potluck::torture
