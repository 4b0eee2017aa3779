// A simulated pool with what tests need on top: jobs in a line, and a record of who said what.
#pragma once

#include <map>

#include "testbed/sim/simulated_pool.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {

struct Said {
  Instant when;
  std::size_t from = 0;
  std::size_t to = 0;
  bool delivered = false;  // Each message is recorded when it is sent, and again when it arrives.
  Message message;
};

class Story : public sim::SimulatedPool {
 public:
  explicit Story(std::uint64_t seed = 1);

  // A formed and quiet pool of like nodes.
  Story(std::size_t nodes, const sim::MachinePlan& plan, std::uint64_t seed = 1);

  // Each task takes `work`, and prints its number.
  JobSpec bag(std::uint32_t tasks, Duration work);
  JobId submit(std::size_t origin, JobSpec spec);
  JobId submit(std::size_t origin, std::uint32_t tasks, Duration work) { return submit(origin, bag(tasks, work)); }

  // Runs until the job has ended on the origin's disk, checks that each task has one result, and returns
  // how long that took from now.
  Duration finish(JobId job, Duration limit = 1h);

  [[nodiscard]] const sim::Disk::StoredJob& ledger(JobId job) { return (*this)[origins_.at(job)].disk().job(job); }
  [[nodiscard]] JobStatus status(JobId job);
  [[nodiscard]] std::vector<sim::Execution> executions(JobId job);
  [[nodiscard]] std::map<std::size_t, std::size_t> starts_per_node(JobId job);
  [[nodiscard]] std::size_t nodes_up_seen_from(std::size_t node);

  // Starts the record afresh.
  void listen();
  [[nodiscard]] const std::vector<Said>& transcript() const { return transcript_; }

  template <class Kind>
  [[nodiscard]] std::vector<Said> sent() const {
    std::vector<Said> found;
    for (const Said& said : transcript_) {
      if (!said.delivered && std::holds_alternative<Kind>(said.message)) found.push_back(said);
    }
    return found;
  }

  // Has the last word on what a task does.
  std::function<void(sim::Machine&, const Launch&, sim::Behaviour&)> twist;

 private:
  std::map<JobId, Duration> work_;
  std::map<JobId, std::size_t> origins_;
  std::vector<Said> transcript_;
};

}  // namespace potluck::test
