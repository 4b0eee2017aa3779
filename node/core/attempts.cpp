#include "node/core/attempts.hpp"

#include <algorithm>
#include <bit>

namespace potluck {
namespace {

using Cause = Setback::Cause;

constexpr std::size_t deaths_to_suspect = 2;
constexpr std::size_t deaths_to_condemn = 5;
constexpr std::size_t losses_without_pause = 2;
constexpr Duration first_restart_pause = 500ms;
constexpr std::size_t restart_doublings = 9;

}  // namespace

bool is_suspect(const Note& note) { return note.setbacks_by(Cause::node_died).size() >= deaths_to_suspect; }

Repeat repeat_of(const Note& note) { return {note.task, note.attempt, is_suspect(note)}; }

std::vector<Repeat> repeats_among(const Ledger& ledger, const TaskSet& tasks) {
  std::vector<Repeat> repeats;
  for_each_among(ledger.notes(), tasks, [&repeats](auto entry) { repeats.push_back(repeat_of(entry->second)); });
  return repeats;
}

Note note_after(Task task, Setback setback, const JobSpec& spec) {
  // A new number frees a task with effects for another start, so it takes an attempt that is known to be over.
  const bool concluded = setback.cause >= Cause::node_unfit;
  const bool counts = spec.has_effects() ? concluded : setback.cause != Cause::node_unfit;
  return {
      .task = task, .attempt = counts ? successor(setback.attempt) : first_attempt, .setbacks = {std::move(setback)}};
}

void record_losses(Ledger& ledger, const Claims::Holder& holder, PeerDown::Cause cause, const Agenda& agenda) {
  const Member& node = *holder.member;
  if (cause == PeerDown::Cause::failed) ++ledger.edit().deaths;
  for (const Run& run : holder.runs) {
    if (!run.begun) continue;
    Setback setback{run.attempt, node.id, node.profile.name, node.profile.boot, agenda.wall(), Cause::node_left};
    if (cause == PeerDown::Cause::failed) {
      setback.cause = holder.age_of(run, agenda.now()) <= fatal_age ? Cause::node_died : Cause::node_lost;
    }
    for (const Task task : run.tasks.tasks()) {
      if (run.tasks.size() > 1) setback.attempt = ledger.note_of(task).attempt;
      ledger.absorb(note_after(task, setback, ledger.job()->spec));
    }
  }
}

void retract_death(Ledger& ledger, const Member& holder) {
  std::vector<Note> retractions;
  for (const Task task : ledger.accused().tasks()) {
    for (const Setback* death : ledger.notes().at(task).setbacks_by(Cause::node_died)) {
      if (death->node != holder.id || death->boot != holder.profile.boot) continue;
      retractions.push_back({.task = task, .setbacks = {*death}});
      retractions.back().setbacks.front().cause = Cause::node_lost;
    }
  }
  for (const Note& retraction : retractions) ledger.absorb(retraction);
}

bool is_spent(const Note& note, const Result& failure) {
  return failure.attempt <= note.forgiven ||
         std::ranges::any_of(note.setbacks_by(Cause::failed),
                             [&failure](const Setback* each) { return each->attempt == failure.attempt; });
}

bool may_retry(const Note& note, const JobSpec& spec) { return note.setbacks_by(Cause::failed).size() < spec.retries; }

std::vector<std::string> victims_of(const Note& note, const Ledger& ledger) {
  const std::vector<const Setback*> deaths = note.setbacks_by(Cause::node_died);
  std::map<NodeId, std::string> victims;
  for (const Setback* death : deaths) victims[death->node] = death->node_name;
  if (victims.size() < deaths_to_condemn) return {};
  std::size_t unexplained = ledger.summary().deaths;
  for (const Task task : ledger.accused().tasks()) {
    const Note& other = ledger.notes().at(task);
    if (is_suspect(other)) unexplained -= std::min(unexplained, other.setbacks_by(Cause::node_died).size());
  }
  if (deaths.size() < deaths_to_condemn + (std::size_t{2} * std::bit_width(unexplained / 4))) return {};
  std::vector<std::string> names;
  names.reserve(victims.size());
  for (auto& [node, name] : victims) names.push_back(std::move(name));
  return names;
}

Duration pause_before_restart(const Note& note) {
  const std::size_t losses = note.setbacks_by(Cause::node_died).size() + note.setbacks_by(Cause::node_lost).size();
  if (losses <= losses_without_pause) return 0s;
  return first_restart_pause * (1U << std::min(losses - losses_without_pause - 1, restart_doublings));
}

Note reopened(const Result& failure) {
  Note note{.task = failure.task, .setbacks = failure.history};
  // A task that was lost or given up has all its attempts in its history.
  if (std::ranges::find(note.setbacks, failure.attempt, &Setback::attempt) == note.setbacks.end()) {
    note.absorb({.setbacks = {setback_of(failure, failure.grade() == Grade::lost ? Cause::node_lost : Cause::failed)}});
  }
  note.forgiven = note.setbacks.back().attempt;
  note.attempt = successor(note.forgiven);
  return note;
}

}  // namespace potluck
