#include "tests/support/story.hpp"

#include <algorithm>

#include "protocol/codec.hpp"

namespace potluck::test {

bool has_ended_on(const sim::Disk& disk, JobId job) {
  return disk.has_job(job) && disk.job(job).summary.status.over() && disk.job(job).summary.whole;
}

Story::Story(std::uint64_t seed) : SimulatedPool({}, {.seed = seed}), job_ids_(seed) {
  world().on_log = [this](sim::Machine& machine, const std::string& line) { logs_[machine.index()] += line + "\n"; };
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

sim::Machine& Story::add_stranger(sim::MachinePlan plan) {
  sim::Machine& machine = add_machine(std::move(plan));
  machine.start();
  return machine;
}

void Story::add(std::size_t count, const sim::MachinePlan& plan) {
  for (; count > 0; --count) {
    const std::size_t index = add_stranger(plan).index();
    if (index == 0) continue;
    auto ticket = std::get<Ticket>(ask(0, request::Invite{.lifetime = 1h}));
    REQUIRE(std::holds_alternative<Done>(ask(index, request::Join{std::move(ticket)})));
  }
}

void Story::run_for(Duration duration) {
  for (const Instant deadline = now() + duration; step(deadline);) {
  }
}

bool Story::run_until(const std::function<bool()>& condition, Duration limit) {
  const Instant deadline = now() + limit;
  while (!condition()) {
    if (!step(deadline)) return false;
  }
  return true;
}

Reply::Body Story::ask(std::size_t machine, Request::Body request, std::optional<NodeId> lead) {
  const auto answer = std::make_shared<Reply::Body>();
  (*this)[machine].ask({std::move(request), lead}, [answer](Reply reply) { *answer = std::move(reply.body); });
  REQUIRE(run_until([&answer] { return answer->index() != 0; }, 1min));
  return std::move(*answer);
}

void Story::partition(const std::vector<sim::NodeIndex>& one, const std::vector<sim::NodeIndex>& other) {
  world().paths.cut(one, other, now());
  world().paths.cut(other, one, now());
}

JobSpec Story::bag(std::uint32_t tasks, Duration work) {
  JobSpec spec{.id = job_id_from_entropy(job_ids_.next()), .words = {Pattern::literal("work")}, .repeat = tasks};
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
  const sim::Disk& disk = (*this)[origins_.at(job)].disk();
  REQUIRE(run_until([&disk, job] { return has_ended_on(disk, job); }, limit));
  CHECK(disk.job(job).results.size() == disk.job(job).summary.status.tasks);
  return now() - start;
}

JobStatus Story::status(JobId job) {
  return std::get<Survey>(ask(origins_.at(job), request::FindJobs{{job, job}, request::Scope::nearest})).jobs.at(0);
}

std::vector<sim::Execution> Story::executions(JobId job) {
  std::vector<sim::Execution> found = executions();
  std::erase_if(found, [job](const sim::Execution& each) { return each.job != job; });
  return found;
}

std::map<std::size_t, std::size_t> Story::starts_per_node(JobId job) {
  std::map<std::size_t, std::size_t> starts;
  for (const sim::Execution& each : executions(job)) ++starts[each.node];
  return starts;
}

std::size_t Story::nodes_up_seen_from(std::size_t node) {
  return std::ranges::count(std::get<Survey>(ask(node, request::ListNodes{})).nodes, false, &NodeStatus::gone);
}

void Story::listen() {
  transcript_.clear();
  const auto record = [this](const sim::Machine& from, const sim::Machine& to, const Bytes& bytes, bool delivered) {
    transcript_.push_back({now(), from.index(), to.index(), delivered, decode<Envelope>(bytes).value().body});
  };
  network().on_sent = [record](auto& from, auto& to, const Transmit& order) { record(from, to, order.message, false); };
  network().on_delivered = [record](auto& from, auto& to, const Bytes& bytes) { record(from, to, bytes, true); };
}

}  // namespace potluck::test
