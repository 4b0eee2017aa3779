#include "tests/support/story.hpp"

#include <algorithm>

#include "protocol/codec.hpp"

namespace potluck::test {

Story::Story(std::uint64_t seed) : SimulatedPool(seed) {
  world().behaviour = [this](sim::Machine& machine, const Job& job, const Launch& launch) {
    sim::Behaviour behaviour{.work = work_.at(job.id()), .out = std::to_string(std::to_underlying(launch.task))};
    if (twist) twist(machine, launch, behaviour);
    return behaviour;
  };
}

Story::Story(std::size_t nodes, const sim::MachinePlan& plan, std::uint64_t seed) : Story(seed) {
  add(nodes, plan);
  run_for(5s);
}

JobSpec Story::bag(std::uint32_t tasks, Duration work) {
  JobSpec spec{.id = job_id_from_entropy(world().random.next()), .words = {Pattern::literal("work")}, .repeat = tasks};
  work_[spec.id] = work;
  return spec;
}

JobId Story::submit(std::size_t origin, JobSpec spec) {
  const JobId job = std::get<JobStatus>(ask(origin, request::Submit{std::move(spec)})).id;
  origins_[job] = origin;
  return job;
}

Duration Story::finish(JobId job, Duration limit) {
  const Instant start = now();
  const sim::Disk::StoredJob& stored = ledger(job);
  REQUIRE(run_until([&stored] { return stored.summary.status.over(); }, limit));
  CHECK(stored.results.size() == stored.summary.status.tasks);
  CHECK(stored.by_task.size() == stored.summary.status.tasks);
  return now() - start;
}

JobStatus Story::status(JobId job) {
  return std::get<Survey>(ask(origins_.at(job), request::FindJobs{{job, job}, request::Scope::nearest})).jobs.at(0);
}

std::vector<sim::Execution> Story::executions(JobId job) {
  std::vector<sim::Execution> found = world().executions;
  std::erase_if(found, [job](const sim::Execution& each) { return each.job != job; });
  return found;
}

std::map<std::size_t, std::size_t> Story::starts_per_node(JobId job) {
  std::map<std::size_t, std::size_t> starts;
  for (const sim::Execution& each : executions(job)) ++starts[each.machine];
  return starts;
}

std::size_t Story::nodes_up_seen_from(std::size_t node) {
  return std::ranges::count(std::get<Survey>(ask(node, request::ListNodes{})).nodes, false, &NodeStatus::gone);
}

void Story::listen() {
  transcript_.clear();
  const auto tap = [this](bool delivered) {
    return [this, delivered](const sim::Machine& from, const sim::Machine& to, const Bytes& bytes) {
      transcript_.push_back({now(), from.index(), to.index(), delivered, decode<Envelope>(bytes).value().body});
    };
  };
  network().on_sent = tap(false);
  network().on_delivered = tap(true);
}

}  // namespace potluck::test
