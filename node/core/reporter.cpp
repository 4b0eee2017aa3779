#include "node/core/reporter.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {
namespace {

constexpr Duration report_delay = 50ms;  // One report, and one write at the lead, then covers many tasks.
constexpr Duration closing_delay = 5ms;  // Near the end, the lead passes this news on to idle nodes.
constexpr Duration redial_delay = 1s;

}  // namespace

void Reporter::changed(Holding& holding) {
  const bool reachable = links_.is_up(holding.lead->id) || view_.find(holding.lead->id) != nullptr;
  const Duration delay =
      is_nearly_through(holding.waiting(), context_.identity.profile()) ? closing_delay : report_delay;
  report_at(holding, context_.now() + (reachable ? delay : redial_delay));
}

void Reporter::ended(Holding& holding, Result result) {
  holding.ended_bytes += weight_of(result);
  holding.repeats.erase(result.task);
  holding.unreported.push_back(result.task);
  holding.ended.insert_or_assign(result.task, std::move(result));
  const bool pressing = holding.queued.empty() || holding.ended_bytes > limits::unacknowledged_bytes / 2;
  if ((pressing || queue_.closed()) && links_.is_up(holding.lead->id)) {
    urgent_.insert(holding.id());
  } else {
    changed(holding);
  }
}

TaskSet Reporter::discard_results(Holding& holding, const TaskSet& tasks) {
  TaskSet discarded;
  for (const TaskSet::Range range : tasks.ranges()) {
    const auto from = holding.ended.lower_bound(Task{range.begin});
    const auto to = holding.ended.lower_bound(Task{range.end});
    for (auto entry = from; entry != to; ++entry) {
      holding.ended_bytes -= weight_of(entry->second);
      discarded.add(entry->first);
    }
    holding.ended.erase(from, to);
  }
  queue_.refresh(holding);
  return discarded;
}

void Reporter::on_peer_up(NodeId peer) {
  for (const auto& [job, holding] : queue_.holdings()) {
    if (holding.lead->id == peer && !holding.idle()) urgent_.insert(job);
  }
}

void Reporter::on_peer_down(NodeId peer) {
  for (auto& [job, holding] : queue_.holdings()) {
    if (holding.lead->id != peer || holding.idle()) continue;
    holding.unreported.clear();
    for (const auto& [task, result] : holding.ended) holding.unreported.push_back(task);
    changed(holding);
  }
}

void Reporter::flush() {
  for (const JobId job : std::exchange(urgent_, {})) {
    if (Holding* holding = queue_.find(job)) report(*holding);
  }
}

void Reporter::hurry_all() {
  for (const auto& [job, holding] : queue_.holdings()) {
    if (!holding.unreported.empty()) urgent_.insert(job);
  }
}

bool Reporter::awaits_acknowledgement() const {
  return std::ranges::any_of(queue_.holdings(), [this](const auto& entry) {
    const NodeId lead = entry.second.lead->id;
    return !entry.second.ended.empty() && (links_.is_up(lead) || view_.find(lead) != nullptr);
  });
}

void Reporter::report_at(Holding& holding, Instant when) {
  if (holding.report_at && *holding.report_at <= when) return;
  holding.report_at = when;
  context_.agenda.at(when, [this, when, job = holding.id()] {
    Holding* current = queue_.find(job);
    if (current != nullptr && current->report_at == when) report(*current);
  });
}

void Reporter::report(Holding& holding) {
  holding.report_at.reset();
  const NodeId lead = holding.lead->id;
  if (!links_.is_up(lead)) {
    view_.learn(holding.lead, true);
    links_.connect(lead);  // Either outcome brings this holding up again.
    return;
  }
  do {
    links_.send(lead, next_report(holding));
  } while (!holding.unreported.empty());
}

Report Reporter::next_report(Holding& holding) {
  Report report{.job = holding.id(),
                .claimed = holding.held,
                .running = holding.running,
                .waiting = holding.waiting(),
                .passed = std::exchange(holding.passed, {}),
                .fault = holding.fault};
  for (const auto& [batch, tasks] : holding.in_flight) report.claimed += tasks;
  for (std::size_t bytes = 0; !holding.unreported.empty() && bytes < limits::page_bytes;) {
    if (const auto entry = holding.ended.find(holding.unreported.front()); entry != holding.ended.end()) {
      bytes += weight_of(report.results.emplace_back(entry->second));
    }
    holding.unreported.pop_front();
  }
  return report;
}

}  // namespace potluck
