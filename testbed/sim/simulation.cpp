#include "testbed/sim/simulation.hpp"

#include <algorithm>

#include "protocol/text.hpp"
#include "testbed/sim/audit.hpp"

namespace potluck::sim {
namespace {

namespace guarantee = testbed::guarantee;

constexpr Duration stall_patience = 10min;  // Far beyond any time-out of the nodes.
constexpr std::uint64_t steps_between_reports = 1024;

}  // namespace

void Simulation::CheckedPool::ask(NodeIndex node, Request::Body request, OnReply on_reply) {
  SimulatedPool::ask(node, std::move(request), [this, node, on_reply = std::move(on_reply)](Reply reply) {
    const auto* job = std::get_if<JobStatus>(&reply.body);
    if (job != nullptr && !(*this)[node].disk().has_job(job->id)) {
      referee->blow(guarantee::survival, (*this)[node].plan().name + " acknowledged a job that is not on its disk");
    }
    on_reply(std::move(reply));
  });
}

Simulation::Simulation(const testbed::Scenario& scenario, std::uint64_t seed)
    : pool_(scenario.network, testbed::draw_history(scenario, seed)),
      director_(scenario, pool_.world(), pool_, stall_patience) {
  pool_.referee = &director_.referee();
  for (const std::string& cluster : scenario.clusters) pool_.network().name_cluster(cluster);
  for (NodeIndex index = 0; index < history_.nodes.size(); ++index) {
    const testbed::NodeRecord& node = history_.nodes[index];
    pool_.add_machine({.slots = node.slots,
                       .policy = scenario.policy_of(index),
                       .cluster = node.cluster,
                       .name = node.name,
                       .keepers = scenario.keepers});
  }
  world().behaviour = [this](Machine&, const Job& job, const Launch& launch) { return behave(job, launch); };
  world().on_durable = std::bind_front(&Simulation::on_durable, this);
  world().on_log = [this](Machine& machine, const std::string& line) { director_.on_log_line(machine.index(), line); };
  pool_.network().on_sent = std::bind_front(&Simulation::on_sent, this);
}

testbed::History Simulation::run(const testbed::OnProgress& on_progress) && {
  try {
    director_.begin();
    for (std::uint64_t steps = 0; !director_.over() && pool_.step(Instant::max()); ++steps) {
      if (steps % steps_between_reports == 0 && on_progress) on_progress(director_.progress());
    }
  } catch (const std::logic_error& error) {
    director_.referee().blow(guarantee::soundness, error.what());
  }
  director_.conclude();
  return std::move(history_);
}

Behaviour Simulation::behave(const Job& job, const Launch& launch) {
  const testbed::JobIndex index = director_.index_of(job.id()).value_or(UINT32_MAX);
  Behaviour behaviour{.work = history_.task(index, launch.task).work,
                      .out = testbed::mark_of(static_cast<std::uint32_t>(history_.executions.size())),
                      .saves_every = history_.jobs[index].saves_every,
                      .checkpoint_size = history_.jobs[index].checkpoint_bytes};
  if (const std::uint64_t size = history_.jobs[index].output_bytes; size > 0) {
    behaviour.files.push_back({Bytes(testbed::output_name), testbed::output_head(behaviour.out, size), size});
  }
  return behaviour;
}

void Simulation::on_durable(Machine& machine, const Record& record) {
  if (const auto* entry = std::get_if<NewResult>(&record)) {
    if (machine.disk().job(entry->job).results.contains(entry->result.task)) {
      director_.referee().blow(guarantee::one_result,
                               sprint("on {}, a result is stored beside an earlier one", machine.plan().name));
    }
    director_.on_result(entry->job, entry->result, output_on(machine, entry->job, entry->result));
  } else if (const auto* job = std::get_if<NewJob>(&record); job != nullptr && !job->own) {
    director_.on_kept(job->job->id(), machine.index());
  } else if (const auto* summary = std::get_if<LedgerSummary>(&record); summary != nullptr && summary->status.over()) {
    director_.on_ending(summary->status, machine.disk().job(summary->status.id).results.size());
  }
}

void Simulation::on_sent(Machine& from, const Machine& to, const Transmit& order) {
  if (const std::string lie = find_false_promise(from, order); !lie.empty()) {
    director_.referee().blow(guarantee::survival, lie);
  } else if (const auto batch = read_if<Batch>(order); batch && !offered_.contains(batch->id)) {
    offered_[batch->id] = {batch->job, batch->copy ? 0 : batch->tasks.size()};
  } else if (const auto receipt = read_if<Receipt>(order); receipt && receipt->verdict != Verdict::undescribed) {
    const Offered offered = offered_[receipt->batch];
    offered_.erase(receipt->batch);
    const auto job = director_.index_of(offered.job);
    if (receipt->verdict == Verdict::declined || offered.tasks == 0 || !job) return;
    history_.migrations.push_back({pool_.now(), to.index(), from.index(), *job, offered.tasks});
    history_.tasks_migrated += offered.tasks;
  }
}

}  // namespace potluck::sim
