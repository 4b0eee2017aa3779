// A simulated pool with what tests need on top: jobs in a line, and a record of who said what.
#pragma once

#include <map>
#include <set>

#include "testbed/sim/simulated_pool.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {

struct Said {
  Instant when;
  sim::NodeIndex from = 0;
  sim::NodeIndex to = 0;
  bool delivered = false;  // Each message is recorded when it is sent, and again when it arrives.
  Message message;
};

// The job is over, and this disk has all of it.
bool has_ended_on(const sim::Disk& disk, JobId job);

class Story : public sim::SimulatedPool {
 public:
  explicit Story(std::uint64_t seed = 1);

  // A formed and quiet pool of like nodes.
  Story(std::size_t nodes, const sim::MachinePlan& plan, std::uint64_t seed = 1);

  // A node in a pool of its own.
  sim::Machine& add_stranger(sim::MachinePlan plan);

  // The first founds the pool; the others join it with a ticket from the first.
  void add(std::size_t count, const sim::MachinePlan& plan);

  void run_for(Duration duration);

  // False if the time ran out first.
  bool run_until(const std::function<bool()>& condition, Duration limit);

  // Runs until the node has answered.
  using SimulatedPool::ask;
  Reply::Body ask(std::size_t machine, Request::Body request, std::optional<NodeId> lead = std::nullopt);

  void block(sim::NodeIndex from, sim::NodeIndex to) { world().paths.cut({from}, {to}, now()); }
  void partition(const std::vector<sim::NodeIndex>& one, const std::vector<sim::NodeIndex>& other);
  void heal() { world().paths.mend_all(now()); }

  // Each task takes `work`, and prints its number.
  JobSpec bag(std::uint32_t tasks, Duration work);
  JobId submit(std::size_t origin, JobSpec spec);
  JobId submit(std::size_t origin, std::uint32_t tasks, Duration work) { return submit(origin, bag(tasks, work)); }

  // Runs until the job has ended on the origin's disk, checks that each task has one result, and returns
  // how long that took from now.
  Duration finish(JobId job, Duration limit = 1h);

  [[nodiscard]] const sim::Disk::StoredJob& ledger(JobId job) { return (*this)[origins_.at(job)].disk().job(job); }
  [[nodiscard]] const Result& result(JobId job, std::uint32_t task) { return ledger(job).results.at(Task{task}); }
  [[nodiscard]] JobStatus status(JobId job);
  [[nodiscard]] const std::vector<sim::Execution>& executions() { return world().history.executions; }
  [[nodiscard]] std::vector<sim::Execution> executions(JobId job);
  [[nodiscard]] const std::string& log_of(std::size_t node) { return logs_[node]; }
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
  Random job_ids_;
  std::map<std::size_t, std::string> logs_;
  std::map<JobId, Duration> work_;
  std::map<JobId, std::size_t> origins_;
  std::vector<Said> transcript_;
};

}  // namespace potluck::test
