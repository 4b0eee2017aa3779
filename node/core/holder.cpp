#include "node/core/holder.hpp"

#include "node/core/probation.hpp"
#include "protocol/text.hpp"

namespace potluck {

Holding& Holder::hold(const Brief& brief) {
  Holding& holding = queue_.hold(brief);
  if (holding.roster != brief.roster) follow(holding, brief.roster);
  return holding;
}

void Holder::enqueue(const Brief& brief, const TaskSet& tasks, std::span<const Repeat> repeats) {
  Holding& holding = hold(brief);
  queue_.accept(holding, tasks, repeats);
  reporter_.changed(holding);
  balancer_.on_arrival(holding.id(), tasks.size());
}

void Holder::on_ack(NodeId lead, const Ack& ack) {
  Holding* const found = queue_.find(ack.job);
  if (found == nullptr || found->lead() != lead || ack.retried < found->roster->standing.version.retried) return;
  Holding& holding = *found;
  TaskSet ended = ack.done;
  for (const Repeat& spent : ack.spent) {
    const auto result = holding.ended.find(spent.task);
    if (result != holding.ended.end() && result->second.attempt == spent.attempt) ended.add(spent.task);
  }
  TaskSet dropped = ack.dropped;
  for_each_among(holding.ended, ack.dropped, [&dropped](auto entry) { dropped.remove(entry->first); });
  dropped += ack.doubled & holding.queued;
  dropped += reporter_.discard_results(holding, ack.rejected);
  // The lead gives a task out again only once it is told that nobody holds it.
  if (!dropped.empty() || !ack.spent.empty()) reporter_.hurry(holding);
  give_up(holding, ended += dropped);
  if (holding.checkpoints.on_saved(files_, ack.job, ack.saved)) reporter_.changed(holding);
  for (const Permit& permit : ack.permits) slots_.on_permit(holding, permit);
  set_bar(holding, ack.bar);
}

void Holder::give_up(Holding& holding, const TaskSet& tasks) {
  if (tasks.empty()) return;
  holding.held -= tasks;
  holding.queued -= tasks;
  for (auto& [batch, sent] : holding.in_flight) sent -= tasks;
  for_each_among(holding.repeats, tasks, [&holding](auto entry) { holding.repeats.erase(entry); });
  holding.checkpoints.erase(files_, holding.id(), tasks);
  reporter_.discard_results(holding, tasks);
  reservations_.withdraw_needless(holding);
  slots_.stop_needless(holding);
}

void Holder::set_bar(Holding& holding, Bar bar) {
  if (bar == Bar::lifted) holding.barred_until.reset();
  if (bar == Bar::imposed && !holding.barred_until) {
    context_.log.push_back(sprint("job {}: its tasks fail here, so this node takes no more", to_string(holding.id())));
    holding.barred_until = context_.now() + bar_length;
    context_.agenda.after(bar_length, [this, job = holding.id()] {
      Holding* current = queue_.find(job);
      if (current == nullptr || current->barred_until > context_.now()) return;
      current->barred_until.reset();
      queue_.refresh(*current);
    });
  }
  if (bar != Bar::unchanged) queue_.refresh(holding);
}

void Holder::follow(Holding& holding, const RosterPtr& roster) {
  const Standing& standing = roster->standing;
  const bool same_lead = standing.rank() == holding.roster->standing.rank();
  holding.roster = roster;
  holding.briefed.clear();
  // A task with effects may have been called lost while it runs on, and its result is still wanted.
  const bool may_be_lost = holding.job->spec.has_effects() && standing.halt == Halt::none && !standing.removed;
  if (standing.over && !may_be_lost) {
    queue_.remember_ending(standing);
    abandon(holding);
  } else if (!same_lead) {
    if (standing.over) give_up(holding, TaskSet(holding.queued));
    on_lead_lost(holding);
    on_lead_found(holding);
  }
}

void Holder::on_lead_found(Holding& holding) {
  holding.search.reset();
  holding.barred_until.reset();
  slots_.resume(holding);  // The trouble may have been that the lead's files were out of reach.
  reporter_.start_afresh(holding);
}

void Holder::abandon(Holding& holding) {
  give_up(holding, TaskSet::first(holding.job->tasks));
  queue_.forget(holding.id());
}

void Holder::begin_leaving() {
  queue_.close();
  slots_.interrupt();
  for (auto& [job, holding] : queue_.holdings()) {
    if (holding.idle()) continue;
    slots_.stop_asking(holding);
    reservations_.recall(holding, holding.reserved);
    if (holding.lead() != context_.self()) give_up(holding, TaskSet(holding.queued));
    reporter_.hurry(holding);
  }
}

}  // namespace potluck
