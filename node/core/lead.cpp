#include "node/core/lead.hpp"

#include <algorithm>

#include "node/core/attempts.hpp"
#include "node/core/holder.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the journal, never nested.
namespace potluck {
namespace {

constexpr Duration summary_delay = 1s;
constexpr Duration legacy_wait = 100ms;  // For holders to say what they have had from the old lead.
constexpr Duration least_grace = 200ms;
constexpr std::size_t partners_per_ack = 4;

// How long a new lead waits for holders to say what they have, once its news has been round the pool in
// `wave_time`. The longer the tasks, the more is at stake.
Duration grace_for(const Ledger& ledger, Duration wave_time) {
  const Duration mean = ledger.summary().status.measures.work / std::max(ledger.done().size(), 1U);
  return std::min(std::max(mean / 4, least_grace + (2 * wave_time)), longest_working_patience);
}

}  // namespace

Lead::Lead(Office& office, Ledger& ledger, Accession accession, std::optional<Legacy> legacy)
    : office_(office), ledger_(ledger), accession_(accession), legacy_(std::move(legacy)) {
  const Standing& standing = ledger_.standing();
  ledger_.take_changes(false);
  for (const Seat& keeper : standing.keepers) {
    replicas_.visit(keeper.node, !legacy_ || legacy_->lead->id != keeper.node);
  }
  if (!standing.origin_has_all) replicas_.visit(standing.origin);
  for (const NodeId node : ledger_.summary().ties.owed) replicas_.visit(node);
  if (accession_ == Accession::takeover) replicas_.visit_formers();
  if (accession_ == Accession::submission) {
    replicas_.tend();
    open();
  }
  office_.touch(ledger_.id());
}

Brief Lead::brief() {
  if (!roster_ || roster_->standing.version != ledger_.standing().version) {
    roster_ = std::make_shared<const Roster>(ledger_.roster(Part::leads));
  }
  return {ledger_.job(), ledger_.origin(), roster_};
}

void Lead::open() {
  open_ = true;
  opened_at_ = office_.now();
  if (accession_ == Accession::submission) {
    requeue(ledger_.every_task());  // They may start before the job is durable. Those with effects need a permit.
  } else if (!over() && began_over_) {
    requeue(claims_.unclaimed(ledger_.every_task()));  // It has been retried meanwhile.
  } else if (!over()) {
    claims_.expect(std::nullopt, ledger_.every_task(), office_.now() + (2 * longest_working_patience));
    if (legacy_) legacy_->report.claimed = legacy_->report.claimed & ledger_.every_task();
    if (legacy_) claims_.update(legacy_->lead, legacy_->report, legacy_->heard_at);
    office_.waves.announce(brief().roster, lifetime_.guard([this](const Survey& /*nothing*/) {
      claims_.end_general_wait(office_.now() +
                               (office_.view.empty() ? 0s : grace_for(ledger_, office_.now() - opened_at_)));
      office_.touch(ledger_.id());
    }));
    tell(office_.self());
  }
  for (auto& [holder, report] : std::exchange(deferred_, {})) on_report(holder, std::move(report));
}

void Lead::tell(NodeId node) {
  if (!over() && open_) {
    office_.links.send(node, *brief().roster);
    return;
  }
  replicas_.when_safe([this, node, roster = ledger_.roster(Part::leads, !over())](bool safe) {
    if (safe && office_.links.is_up(node)) office_.links.send(node, roster);
  });
}

void Lead::resign(const Roster& successor) {
  for (const auto& [holder, report] : deferred_) involved_.insert(holder->id);
  for (const NodeId node : involved_) {
    if (office_.links.is_up(node)) office_.links.send(node, successor);
  }
  for (const Replicas::OnSafe& on_safe : std::exchange(retriers_, {})) on_safe(false);
  replicas_.resign(successor);
}

// Reports

void Lead::on_report(const MemberPtr& holder, Report report) {
  if (!open_) {
    deferred_.emplace_back(holder, std::move(report));
    return;
  }
  const NodeId node = holder->id;
  involved_.insert(node);
  if (report.version != ledger_.standing().version) tell(node);
  if (!ledger_.job()) return;
  report.claimed = report.claimed & ledger_.every_task();
  for (Run& run : report.runs) run.tasks = run.tasks & report.claimed;
  std::erase_if(report.runs, [](const Run& run) { return run.tasks.empty(); });
  if (!over()) welcome(holder, report);
  registrar_.on_report(*holder, report);
  if (!over()) {
    note_hand_offs(report);
    requeue(claims_.update(holder, report, office_.now()));
    tail_.set_spare(node, is_barred(node) ? 0 : std::min(report.spare, holder->profile.slots));
    registrar_.ack_for(node).hints = partners_for(*holder, report);
  }
  registrar_.grant_permits(node, report.wanted);
  if (node == office_.self()) replicas_.set_own({.claimed = std::move(report.claimed), .runs = std::move(report.runs)});
}

void Lead::welcome(const MemberPtr& holder, const Report& report) {
  const NodeId node = holder->id;
  if (const Claims::Holder* known = claims_.find(node); known != nullptr) {
    if (known->member->profile.boot != holder->profile.boot) lose(node, PeerDown::Cause::failed);
  }
  if (legacy_ && legacy_->lead->id == node) legacy_.reset();
  if (heard_.insert(node).second) retract_death(ledger_, *holder);
  if (!report.returning) return;
  registrar_.contest(report.claimed & seen_);
  seen_ += report.claimed;
  const TaskSet doubtful = report.claimed & requeued_;
  if (doubtful.empty()) return;
  for (const auto& [other, state] : claims_.holders()) {
    if (other != node) registrar_.ack_for(node).doubled += doubtful & state.claimed;
  }
}

void Lead::note_hand_offs(Report& report) {
  for (HandOff& hand_off : report.passed) {
    hand_off.tasks = hand_off.tasks & ledger_.every_task();
    ledger_.edit().status.measures.migrations += hand_off.tasks.size();
    // Results can be counted again after a restart, but migrations are in the summary alone.
    if (!summary_due_) summary_due_ = office_.now() + summary_delay;
    involved_.insert(hand_off.to);
    // Call a receiver that cannot call this node, or that may be dead already.
    const MemberPtr receiver = office_.view.member(hand_off.to);
    const bool doubtful = office_.view.has_no_port(office_.self()) || office_.view.gone().contains(hand_off.to);
    if (doubtful && receiver && !receiver->profile.addresses.empty()) office_.links.connect(hand_off.to);
  }
}

// The lead hears from every holder, so near a job's end its view is fresher than gossip. It passes that
// on: peers with tasks to spare to a holder that has none, and idle peers to one with a last few,
// which a thief would be unlikely to find.
std::vector<Hint> Lead::partners_for(const Member& holder, const Report& report) const {
  std::vector<Hint> hints;
  if (!is_nearly_through(report.waiting, holder.profile)) return hints;
  for (const Peer& peer : office_.view.peers()) {
    if ((report.waiting == 0 ? peer.load.surplus : peer.load.spare) > 0) hints.push_back(office_.view.hint_of(peer));
  }
  office_.context.random.keep_sample(hints, partners_per_ack);
  return hints;
}

void Lead::on_live(NodeId holder, LiveOutput output) {
  output.node = holder;
  live_.append(output, claims_.find(live_.source()) == nullptr);
}

// Losses

void Lead::on_peer_down(const PeerDown& down) {
  replicas_.on_peer_down(down);
  std::erase_if(deferred_, [&down](const auto& entry) { return entry.first->id == down.peer; });
  if (!involved_.contains(down.peer)) return;
  office_.touch(ledger_.id());
  heard_.erase(down.peer);
  registrar_.on_peer_down(down.peer);
  if (!over()) lose(down.peer, down.cause);
}

void Lead::lose(NodeId node, PeerDown::Cause cause) {
  tail_.set_spare(node, 0);
  const Claims::Holder* holder = claims_.find(node);
  if (holder != nullptr && cause != PeerDown::Cause::neither)
    record_losses(ledger_, *holder, cause, office_.context.agenda);
  const TaskSet loose = claims_.drop(node);
  if (loose.empty()) return;
  if (cause == PeerDown::Cause::neither) {
    claims_.expect(node, loose, office_.now() + working_patience);
    office_.links.connect(node);
    return;
  }
  office_.context.log.push_back(sprint("job {}: took back {} from {}", to_string(ledger_.id()),
                                       counted(loose.size(), "task"), office_.view.name_of(node)));
  requeued_ += loose;
  registrar_.contest(loose);
  requeue(loose);
}

void Lead::requeue(TaskSet tasks) {
  if (tasks.empty()) return;
  const TaskSet coming = tasks & replicas_.being_pulled();
  claims_.expect(NodeId{}, coming, office_.now() + working_patience);
  tasks -= coming;
  paused_ += coming;
  if (ledger_.job()->spec.has_effects() && ledger_.summary().grants_unknown) {
    for (const Task task : tasks.tasks()) {
      registrar_.write_off(ledger_.note_of(task), Ending::lost, "the record of whether it had started was lost");
    }
    return;
  }
  for_each_among(ledger_.notes(), TaskSet(tasks), [&](auto entry) {
    const Note note = entry->second;
    if (!may_start_again(note) || send_to_fresh_node(note)) tasks.remove(note.task);
  });
  if (tasks.empty()) return;
  involved_.insert(office_.self());
  claims_.expect(office_.self(), tasks, office_.now() + working_patience);
  office_.holder.enqueue(brief(), tasks, repeats_among(ledger_, tasks));
}

bool Lead::may_start_again(const Note& note) {
  if (note.grant != RequestId{}) {
    registrar_.write_off(note, Ending::lost, "its node was lost, so it may or may not have run");
    return false;
  }
  if (const std::vector<std::string> victims = victims_of(note, ledger_); !victims.empty()) {
    std::uint32_t& deaths = ledger_.edit().deaths;
    deaths -= std::min(deaths, static_cast<std::uint32_t>(note.setbacks_by(Setback::Cause::node_died).size()));
    registrar_.write_off(note, Ending::ran, "nodes died within a minute of starting it: " + join(victims, ", "));
    return false;
  }
  const Duration pause = paused_.contains(note.task) ? 0s : pause_before_restart(note);
  pause == 0s ? paused_.remove(note.task) : paused_.add(note.task);
  if (pause > 0s) claims_.expect(NodeId{}, TaskSet(note.task), office_.now() + pause);
  return pause == 0s;
}

// Left to the policies, a task that brings nodes down might take the keepers in turn for ever. Now and then it is
// left to them all the same, in case no fresh node will have it.
bool Lead::send_to_fresh_node(const Note& note) {
  Random& random = office_.context.random;
  if (!is_suspect(note) || !office_.context.identity.profile().keeps || random.below(8) == 0) return false;
  std::vector<NodeId> fresh;
  for (const Peer& peer : office_.view.peers()) {
    const bool struck = std::ranges::find(note.setbacks, peer.id, &Setback::node) != note.setbacks.end();
    if (!struck && can_run(*peer.member, ledger_.job()->spec)) fresh.push_back(peer.id);
  }
  if (!fresh.empty()) send_copy(fresh[random.below(fresh.size())], repeat_of(note), {}, 0);
  return !fresh.empty();
}

// Copies

Repeat Lead::further_attempt(Task task) {
  ledger_.absorb({task, successor(ledger_.note_of(task).attempt)});
  return repeat_of(ledger_.note_of(task));
}

void Lead::send_copy(NodeId to, const Repeat& repeat, RequestId answers, std::uint32_t threshold) {
  const TaskSet task(repeat.task);
  registrar_.contest(task);
  involved_.insert(to);
  involved_.insert(office_.self());
  claims_.expect(to, task, office_.now() + working_patience);
  office_.holder.send_copy(brief(),
                           {.to = to, .tasks = task, .answers = answers, .threshold = threshold, .copy = repeat});
  office_.touch(ledger_.id());
}

bool Lead::grant_copy(const Member& asker, const CopyRequest& request) {
  if (over() || ledger_.job()->spec.has_effects() || !can_run(asker, ledger_.job()->spec) || is_barred(asker.id)) {
    return false;
  }
  const std::optional<Task> task = claims_.worth_copying(asker.id, request.copies);
  if (task) send_copy(asker.id, further_attempt(*task), request.id, 0);
  return task.has_value();
}

// Each round

void Lead::settle() {
  const Version before = roster_ ? roster_->standing.version : Version{};
  replicas_.tend();
  if (!open_ && replicas_.merged()) open();
  if (open_ && !over()) tend_work();
  if (roster_ && !over() && before == roster_->standing.version && before != ledger_.standing().version) {
    brief();
    for (const auto& [node, holder] : claims_.holders()) tell(node);
  }
  if (ledger_.job()) registrar_.acknowledge();
  for (const NodeId node : claims_.take_changed()) {
    if (claims_.find(node) == nullptr) {
      watched_.erase(node);
    } else {
      watched_.try_emplace(node, office_.links, node);
    }
  }
  replicas_.push();
}

void Lead::tend_work() {
  const JobId job = ledger_.id();
  if (const std::optional<Legacy> legacy = legacy_; legacy && office_.is_due(job, opened_at_ + legacy_wait)) {
    legacy_.reset();
    lose(legacy->lead->id, legacy->cause);
  }
  while (claims_.next_deadline() && office_.is_due(job, claims_.next_deadline().value_or(Instant{}))) {
    const TaskSet loose = claims_.expire(office_.now());
    if (const std::uint32_t count = (loose - paused_).size(); count > 0) {
      office_.context.log.push_back(sprint("job {}: nobody claims {}", to_string(job), counted(count, "task")));
    }
    requeued_ += loose;
    registrar_.contest(loose);
    requeue(loose);
  }
  for (const Probation::Trial& trial : registrar_.review_failures()) send_copy(trial.witness, trial.repeat, {}, 0);
  for (const Tail::Copy& copy : tail_.review()) {
    if (copy.instead_of) registrar_.ack_for(*copy.instead_of).dropped.add(copy.task);
    send_copy(copy.to, further_attempt(copy.task), {}, 1);
  }
  if (summary_due_ && office_.is_due(job, *summary_due_)) {
    summary_due_.reset();
    ledger_.save();
  }
  const std::uint32_t max_fails = ledger_.job()->spec.max_fails;
  if (ledger_.done().size() == ledger_.job()->tasks) {
    end(Halt::none);
  } else if (max_fails > 0 && ledger_.failed().size() >= max_fails) {
    end(Halt::too_many_failures);
  }
}

// The end, and after

void Lead::end(Halt halt) {
  ledger_.amend([&](Standing& standing) {
    standing.halt = halt;
    standing.over = true;
    standing.finished = office_.context.agenda.wall();
    standing.origin_has_all = standing.origin == office_.self();
  });
  claims_.clear();
  registrar_.probation().clear();
  legacy_.reset();
  for (const NodeId node : involved_) tell(node);
  // Holders that this lead has not heard from yet are told by the pool.
  if (accession_ == Accession::takeover && halt != Halt::none) {
    replicas_.when_safe([this](bool safe) {
      if (safe) office_.waves.announce(brief().roster);
    });
  }
}

void Lead::cancel() {
  if (!over()) end(Halt::cancelled);
}

void Lead::remove() {
  cancel();
  for (const Replicas::OnSafe& on_safe : std::exchange(retriers_, {})) on_safe(false);
  ledger_.amend([](Standing& standing) {
    standing.removed = true;
    standing.origin_has_all = false;
    standing.halt = Halt::cancelled;
  });
  replicas_.visit(ledger_.standing().origin);
  replicas_.visit_formers();
}

void Lead::retry(Replicas::OnSafe on_safe) {
  retriers_.push_back(std::move(on_safe));
  if (retriers_.size() == 1) gather_failures();
}

// Their histories are in the results that are about to be dropped.
void Lead::gather_failures() {
  const TaskSet unread = ledger_.failed() - reopening_tasks_;
  if (unread.empty()) {
    reopen();
    return;
  }
  office_.journal.read(SelectResults{ledger_.id(), unread, limits::tasks}, lifetime_.guard([this](const Rows& rows) {
    if (retriers_.empty()) return;
    for (const Result& result : rows.results) {
      reopening_.push_back(reopened(result));
      reopening_tasks_.add(result.task);
    }
    rows.results.empty() ? reopen() : gather_failures();
  }));
}

void Lead::reopen() {
  const bool was_halted = ledger_.standing().halt != Halt::none;
  if (was_halted || !ledger_.failed().empty()) {
    const TaskSet again = over() ? ledger_.every_task() : ledger_.failed();
    ledger_.edit().grants_unknown = ledger_.summary().grants_unknown && !over();
    ledger_.amend([](Standing& standing) {
      ++standing.version.retried;
      standing.halt = Halt::none;
      standing.over = standing.origin_has_all = false;
    });
    for (const auto& [task, note] : std::map(ledger_.notes())) {
      if (was_halted && note.grant != RequestId{}) ledger_.absorb({task, successor(note.attempt)});
    }
    for (const Note& note : reopening_) ledger_.absorb(note);
    registrar_.contest(again);
    replicas_.visit(ledger_.standing().origin);
    replicas_.visit_formers();
    if (open_) requeue(claims_.unclaimed(again));
  }
  reopening_ = {};
  reopening_tasks_ = {};
  for (Replicas::OnSafe& on_safe : std::exchange(retriers_, {})) replicas_.when_safe(std::move(on_safe));
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
