#include "node/core/reporter.hpp"

#include <algorithm>

#include "node/core/briefing.hpp"
#include "protocol/limits.hpp"

namespace potluck {
namespace {

constexpr Duration report_delay = 50ms;            // One report, and one write at the lead, then covers many tasks.
constexpr Duration closing_delay = 5ms;            // Near the end, the lead passes this news on to idle nodes.
constexpr Duration start_spacing_per_slot = 50us;  // A report lists every slot.

}  // namespace

void Reporter::changed(Holding& holding) {
  const bool closing = is_nearly_through(holding.waiting(), context_.identity.profile());
  report_at(holding, context_.now() + (closing ? closing_delay : report_delay));
}

void Reporter::ended(Holding& holding, Result result) {
  holding.ended_bytes += weight_of(result);
  holding.repeats.erase(result.task);
  holding.unreported.push_back(result.task);
  holding.ended.insert_or_assign(result.task, std::move(result));
  const bool pressing = holding.queued.empty() || holding.ended_bytes > limits::unacknowledged_bytes / 2;
  pressing || queue_.closed() ? hurry(holding) : changed(holding);
}

void Reporter::began(Holding& holding) {
  const Instant earliest = holding.start_reported_at + (start_spacing_per_slot * context_.identity.profile().slots);
  if (context_.now() < earliest && !urgent_.contains(holding.id())) {
    report_at(holding, earliest);
    return;
  }
  holding.start_reported_at = context_.now();
  urgent_[holding.id()] |= holding.typical.value_or(Duration::max()) > 2 * report_delay;
}

void Reporter::start_afresh(Holding& holding) {
  holding.returning = true;
  holding.unreported.clear();
  for (const auto& [task, result] : holding.ended) holding.unreported.push_back(task);
  if (!holding.idle() || holding.report_owed) hurry(holding);
}

TaskSet Reporter::discard_results(Holding& holding, const TaskSet& tasks) {
  TaskSet discarded;
  for_each_among(holding.ended, tasks, [&](auto entry) {
    holding.ended_bytes -= weight_of(entry->second);
    discarded.add(entry->first);
    holding.ended.erase(entry);
  });
  queue_.refresh(holding);
  return discarded;
}

void Reporter::flush() {
  for (const auto& [job, with_results] : std::exchange(urgent_, {})) {
    if (Holding* holding = queue_.find(job)) report(*holding, with_results);
  }
}

bool Reporter::awaits_acknowledgement() const {
  return std::ranges::any_of(queue_.holdings(), [this](const auto& entry) {
    const Holding& holding = entry.second;
    if (holding.ended.empty() && holding.checkpoints.all_with_lead()) return false;
    return std::ranges::any_of(holding.roster->standing.keepers, [this](const Seat& keeper) {
      return links_.is_up(keeper.node) || view_.find(keeper.node) != nullptr;
    });
  });
}

void Reporter::report_at(Holding& holding, Instant when) {
  if (holding.report_at && *holding.report_at <= when) return;
  holding.report_at = when;
  context_.agenda.at(when, [this, when, job = holding.id()] {
    Holding* current = queue_.find(job);
    if (current != nullptr && current->report_at == when) report(*current, true);
  });
}

void Reporter::report(Holding& holding, bool with_results) {
  if (with_results || holding.unreported.empty()) holding.report_at.reset();
  holding.report_owed = holding.search || !links_.is_up(holding.lead());
  if (holding.search) return;
  if (!links_.is_up(holding.lead())) {
    if (const MemberPtr lead = lead_of(*holding.roster, view_)) view_.learn(lead, true);
    links_.connect(holding.lead());  // Either outcome brings this holding up again.
    return;
  }
  do {
    links_.send(holding.lead(), next_report(holding, with_results));
  } while (with_results && !holding.unreported.empty());
}

Report Reporter::next_report(Holding& holding, bool with_results) {
  const bool returning = std::exchange(holding.returning, false);
  const bool offers = takes_copies_ && holding.waiting() == 0 && holding.startable();
  Report report{.job = holding.id(),
                .version = holding.roster->standing.version,
                .returning = returning,
                .claimed = holding.held,
                .waiting = holding.waiting(),
                .spare = offers ? queue_.load().spare : 0,
                .passed = std::exchange(holding.passed, {}),
                .checkpoints = holding.checkpoints.offer(files_, holding.id(), returning),
                .wanted = holding.wanted,
                .unused = holding.unused,
                .fault = holding.fault};
  for (const auto& [batch, tasks] : holding.in_flight) report.claimed += tasks;
  for (const auto& [slot, activity] : holding.runs) {
    report.runs.emplace_back(activity.run).age = context_.now() - activity.since;
  }
  for (std::size_t bytes = 0; with_results && !holding.unreported.empty() && bytes < limits::page_bytes;) {
    if (const auto entry = holding.ended.find(holding.unreported.front()); entry != holding.ended.end()) {
      bytes += weight_of(report.results.emplace_back(entry->second));
    }
    holding.unreported.pop_front();
  }
  return report;
}

}  // namespace potluck
