#include "testbed/sim/simulation.hpp"

#include <algorithm>

#include "protocol/codec.hpp"
#include "protocol/text.hpp"

namespace potluck::sim {
namespace {

namespace guarantee = testbed::guarantee;

constexpr Duration stall_patience = 10min;  // Far beyond any time-out of the nodes.
constexpr std::uint64_t steps_between_reports = 1024;

template <class Kind>
std::optional<Kind> read_if(const Transmit& order) {
  if (order.kind != kind_of<Kind>) return std::nullopt;
  return std::get<Kind>(decode<Envelope>(order.message).value_or(Envelope{}).body);
}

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
    pool_.add_machine(
        {.slots = node.slots, .policy = scenario.policy_of(index), .cluster = node.cluster, .name = node.name});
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
                      .out = testbed::mark_of(static_cast<std::uint32_t>(history_.executions.size()))};
  if (const std::uint64_t size = history_.jobs[index].output_bytes; size > 0) {
    behaviour.files.push_back({Bytes(testbed::output_name), testbed::output_head(behaviour.out, size), size});
  }
  return behaviour;
}

void Simulation::on_durable(Machine& machine, const Record& record) {
  if (const auto* entry = std::get_if<NewResult>(&record)) {
    std::string_view output;
    for (const File& file : entry->result.files) {
      const Disk::StoredFile* stored =
          file.content.stored ? machine.disk().find(entry->job, file.content.hash) : nullptr;
      output = stored != nullptr ? stored->head : file.content.bytes;
    }
    director_.on_result(entry->job, entry->result, output);
  } else if (const auto* summary = std::get_if<LedgerSummary>(&record); summary != nullptr && summary->status.over()) {
    director_.on_ending(summary->status);
  }
}

void Simulation::on_sent(Machine& from, const Machine& to, const Transmit& order) {
  if (const auto ack = read_if<Ack>(order)) {
    check_ack(from, *ack);
  } else if (const auto request = read_if<CopyRequest>(order)) {
    offered_[request->id] = {};
  } else if (const auto refusal = offered_.size() > 0 ? read_if<NoWork>(order) : std::nullopt) {
    offered_.erase(refusal->answers);
  } else if (const auto batch = read_if<Batch>(order); batch && !offered_.contains(batch->id)) {
    const bool copy = offered_.erase(batch->answers);
    offered_[batch->id] = {batch->job, copy ? 0 : batch->tasks.size()};
  } else if (const auto receipt = read_if<Receipt>(order); receipt && receipt->verdict != Verdict::undescribed) {
    const Offered offered = offered_[receipt->batch];
    offered_.erase(receipt->batch);
    const auto job = director_.index_of(offered.job);
    if (receipt->verdict == Verdict::declined || offered.tasks == 0 || !job) return;
    history_.migrations.push_back({pool_.now(), to.index(), from.index(), *job, offered.tasks});
    history_.tasks_migrated += offered.tasks;
  }
}

// A holder forgets a result on this word, so by now it must be able to outlive a power cut.
void Simulation::check_ack(Machine& lead, const Ack& ack) {
  if (!lead.disk().has_job(ack.job) && ack.done.empty()) return;
  const Disk::StoredJob none;
  const Disk::StoredJob& stored = lead.disk().has_job(ack.job) ? lead.disk().job(ack.job) : none;
  const bool all_stored =
      std::ranges::all_of(ack.done.tasks(), [&stored](Task task) { return stored.by_task.contains(task); });
  if (!all_stored || (ack.over && !stored.summary.status.over())) {
    director_.referee().blow(guarantee::survival, lead.plan().name + " acknowledged a result that is not on its disk");
  }
}

}  // namespace potluck::sim
