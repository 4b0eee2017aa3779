#include "node/core/registrar.hpp"

#include <algorithm>

#include "node/core/attempts.hpp"

// NOLINTBEGIN(misc-no-recursion): a fetch is tried again through the agenda, never nested.
namespace potluck {
namespace {

constexpr Duration first_fetching_pause = 2s;

bool says_nothing(const Ack& ack) {
  return ack.done.empty() && ack.rejected.empty() && ack.doubled.empty() && ack.dropped.empty() && ack.saved.empty() &&
         ack.spent.empty() && ack.permits.empty() && ack.bar == Bar::unchanged && ack.hints.empty();
}

}  // namespace

void Registrar::on_report(const Member& holder, Report& report) {
  owed_[holder.id].claimed += report.claimed;
  for (Result& result : std::exchange(report.results, {})) {
    result.node = holder.id;
    result.node_name = holder.profile.name;
    consider(std::move(result));
  }
  if (!report.checkpoints.empty()) keep_checkpoints(holder.id, std::exchange(report.checkpoints, {}));
  for (const Permit& unused : report.unused) {
    const Note note = ledger_.note_of(unused.task);
    if (note.grant == unused.id) ledger_.absorb({note.task, successor(note.attempt)});
  }
}

void Registrar::on_peer_down(NodeId holder) {
  std::erase_if(arriving_, [holder](const auto& entry) { return entry.second == holder; });
  owed_.erase(holder);
  kept_waiting_.erase(holder);
  probation_.on_peer_down(holder);
}

// Results

bool Registrar::is_wanted(const Result& result) const {
  return ledger_.is_improved_by(result) && ledger_.standing().halt == Halt::none;
}

void Registrar::consider(Result result) {
  if (result.ending == Ending::lost) result.ending = Ending::ran;
  if (!is_wanted(result)) return;
  vet(result, {});
  if (result.succeeded() || !ledger_.lacks(result.task)) {
    collect(std::move(result));
    return;
  }
  const Note freed{result.task, successor(result.attempt)};
  if (is_spent(ledger_.note_of(result.task), result) || !probation_.hold(result)) {
    judge(std::move(result));  // NOLINT(bugprone-use-after-move): it was not taken.
  } else if (ledger_.job()->spec.has_effects()) {
    ledger_.absorb(freed);  // Nothing ran, so another node may try.
  }
}

void Registrar::judge(Result failure) {
  const Note note = ledger_.note_of(failure.task);
  if (is_spent(note, failure)) {
    ack_for(failure.node).spent.push_back({failure.task, failure.attempt});
    return;
  }
  probation_.on_counted(failure.task);
  may_retry(note, ledger_.job()->spec) ? spend(failure, Setback::Cause::failed) : collect(std::move(failure));
}

void Registrar::spend(const Result& failure, Setback::Cause cause) {
  ledger_.absorb(note_after(failure.task, setback_of(failure, cause), ledger_.job()->spec));
  ack_for(failure.node).spent.push_back({failure.task, failure.attempt});
}

std::vector<Probation::Trial> Registrar::review_failures() {
  Probation::Findings findings = probation_.review();
  for (Result& failure : findings.upheld) {
    if (is_wanted(failure)) judge(std::move(failure));
  }
  for (const Result& failure : findings.overturned) spend(failure, Setback::Cause::node_unfit);
  for (const auto& [node, bar] : findings.bars) ack_for(node).bar = bar;
  if (!findings.upheld.empty()) office_.touch(ledger_.id());  // Those may settle other nodes' cases.
  return std::move(findings.trials);
}

void Registrar::collect(Result result) {
  if (result.node == office_.self() || blobs_of(result).empty()) {
    accept(std::move(result));
  } else {
    arriving_.emplace(result.task, result.node);
    fetch_files(result, first_fetching_pause);
  }
}

void Registrar::fetch_files(const Result& result, Duration pause) {
  ledger_.gather(result.node, {{result}},
                 lifetime_.guard([this, result, pause, began = office_.now()](const std::optional<Page>& page) {
                   const std::pair arrival(result.task, result.node);
                   office_.touch(ledger_.id());
                   // The holder's may be the only copy, and it is not at fault.
                   if (!page && arriving_.contains(arrival) && is_wanted(result) &&
                       !office_.files.write_failure(ledger_.id(), began).empty()) {
                     office_.context.agenda.after(pause, lifetime_.guard([this, result, pause] {
                       fetch_files(result, std::min(2 * pause, longest_fetching_pause));
                     }));
                     return;
                   }
                   const bool awaited = arriving_.erase(arrival) > 0;
                   if (page && is_wanted(result)) accept(result);
                   if (!page && awaited) ack_for(result.node).rejected.add(result.task);
                   claims_.trim(result.node);
                 }));
}

void Registrar::accept(Result result) {
  if (const auto note = ledger_.notes().find(result.task); note != ledger_.notes().end()) {
    result.history = note->second.setbacks;
    // A node that was given up for lost has finished it after all.
    std::erase_if(result.history, [&result](const Setback& each) {
      return each.attempt == result.attempt && each.node == result.node && result.finished != WallTime{};
    });
  } else {
    result.history.clear();
  }
  result.accepted = office_.context.agenda.wall();
  result.stamp = {reign_, ledger_.standing().version.retried};
  owed_[result.node].claimed.add(result.task);
  if (contested_.contains(result.task)) settled_.add(result.task);
  ledger_.enter(std::move(result));
}

void Registrar::write_off(const Note& note, Ending ending, std::string problem) {
  Result result{.task = note.task, .attempt = note.attempt, .problem = std::move(problem), .ending = ending};
  if (!note.setbacks.empty()) {
    const Setback& last = note.setbacks.back();
    std::tie(result.node, result.node_name) = std::tie(last.node, last.node_name);
    if (ending != Ending::lost) result.attempt = last.attempt;
  }
  accept(std::move(result));
}

void Registrar::keep_checkpoints(NodeId holder, std::vector<Note> notes) {
  TaskSet tasks;
  for (const Note& note : notes) tasks.add(note.task);
  tasks = tasks & ledger_.every_task();
  ledger_.gather(holder, {.notes = std::move(notes)},
                 lifetime_.guard([this, holder, tasks](const std::optional<Page>& page) {
                   for (const Note& note : page.value_or(Page{}).notes)
                     ledger_.absorb({.task = note.task, .checkpoint = note.checkpoint});
                   ack_for(holder).saved += tasks;
                   office_.touch(ledger_.id());
                 }));
}

// Permits

// Two suspects on one node would each be blamed for what the other does.
bool Registrar::runs_young_suspect(NodeId holder) const {
  const Claims::Holder* state = claims_.find(holder);
  return state != nullptr && std::ranges::any_of(state->runs, [&](const Run& run) {
           return run.begun && is_suspect(ledger_.note_of(run.tasks.lowest())) &&
                  state->age_of(run, office_.now()) < fatal_age;
         });
}

void Registrar::grant_permits(NodeId holder, const std::vector<Permit>& wanted) {
  const JobSpec& spec = ledger_.job()->spec;
  kept_waiting_.erase(holder);
  if (wanted.empty() || (spec.has_effects() && spec.origin != office_.self())) return;
  bool has_suspect = runs_young_suspect(holder);
  for (const Permit& request : wanted) {
    Note note = ledger_.note_of(request.task);
    const bool granted_before = note.grant != RequestId{} && note.grant != request.id;
    if (!ledger_.lacks(request.task) || ledger_.standing().over ||
        (spec.has_effects() && (granted_before || ledger_.summary().grants_unknown))) {
      ack_for(holder).dropped.add(request.task);
    } else if (!spec.has_effects() && is_suspect(note) && std::exchange(has_suspect, true)) {
      kept_waiting_[holder] = wanted;
    } else {
      if (spec.has_effects()) ledger_.absorb({note.task, note.attempt, request.id});
      ack_for(holder).permits.push_back({note.task, request.id, note.attempt, std::move(note.checkpoint)});
    }
  }
}

// Acknowledgements

void Registrar::acknowledge() {
  for (const auto& [holder, wanted] : std::map(kept_waiting_)) {
    const Claims::Holder* state = claims_.find(holder);
    const bool outlived = state != nullptr && office_.is_due(ledger_.id(), state->heard_at + fatal_age);
    if (!outlived) continue;
    grant_permits(holder, wanted);
    kept_waiting_.erase(holder);  // It asks again when it reports that start.
  }
  settled_ += replicas_.take_pulled();
  // Whoever else holds one of these can stop.
  if (const TaskSet settled = std::exchange(settled_, {}); !settled.empty()) {
    for (const auto& [node, holder] : claims_.holders()) {
      if (const TaskSet theirs = settled & holder.claimed; !theirs.empty()) owed_[node].claimed += theirs;
    }
  }
  std::vector<std::pair<NodeId, Ack>> acks;
  for (auto& [node, owed] : std::exchange(owed_, {})) {
    owed.ack.job = ledger_.id();
    owed.ack.retried = ledger_.standing().version.retried;
    owed.ack.done = (owed.claimed & ledger_.done()) - ledger_.lost();
    if (!owed.ack.done.empty()) claims_.trim(node);
    if (!says_nothing(owed.ack)) acks.emplace_back(node, std::move(owed.ack));
  }
  if (acks.empty()) return;
  replicas_.when_safe([&links = office_.links, acks = std::move(acks)](bool safe) {
    for (const auto& [node, ack] : acks) {
      if (safe && links.is_up(node)) links.send(node, ack);
    }
  });
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
