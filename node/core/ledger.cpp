#include "node/core/ledger.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {
namespace {

constexpr std::uint32_t results_per_summary = 2048;  // At most this many are read back at a restart.

std::uint64_t size_of(const std::vector<Blob>& blobs) {
  std::uint64_t bytes = 0;
  for (const Blob& blob : blobs) bytes += blob.size;
  return bytes;
}

}  // namespace

Standing claim_of(const LedgerSummary& summary) {
  Standing standing = summary.standing;
  standing.over = standing.over && (summary.whole || standing.halt != Halt::none);
  return standing;
}

Ledger::Ledger(Office& office, JobPtr job, MemberPtr origin, StoredLedger stored)
    : office_(office), job_(std::move(job)), origin_(std::move(origin)), summary_(std::move(stored.summary)) {
  office_.files.retain(id());
  office_.files.set_kept(id(), job_ != nullptr);
  if (!job_) return;
  const std::vector<Blob> inputs = blobs_of(job_->spec);
  office_.files.note_present(id(), inputs);
  summary_.bytes = std::max(summary_.bytes, job_->signed_spec.body.size() + size_of(inputs));
  index();
  for (const Result& result : stored.later_results) count(result);
  summary_.position = std::max(summary_.position, stored.last_position);
  for (Note& note : stored.notes) {
    keep(std::move(note));
  }
}

// Reading

TaskSet Ledger::noted() const {
  TaskSet tasks;
  for (const auto& [task, note] : notes_) tasks.add(task);
  return tasks;
}

Note Ledger::note_of(Task task) const {
  const auto found = notes_.find(task);
  return found == notes_.end() ? Note{task} : found->second;
}

const Tally* Ledger::tally_of(NodeId node) const {
  const auto found = std::ranges::lower_bound(summary_.status.tallies, node, {}, &Tally::node);
  return found == summary_.status.tallies.end() || found->node != node ? nullptr : &*found;
}

bool Ledger::lacks(Task task) const {
  return task >= Task{1} && task <= Task{summary_.status.tasks} && !done_.contains(task);
}

bool Ledger::is_improved_by(const Result& result) const {
  return lacks(result.task) || (lost_.contains(result.task) && result.grade() != Grade::lost);
}

bool Ledger::is_void(const Stamp& stamp) const {
  return stamp.grade != Grade::succeeded && stamp.retried < standing().version.retried;
}

JobStatus Ledger::status() const {
  JobStatus status = summary_.status;
  status.id = id();
  status.lead = office_.self();
  status.keepers.clear();
  for (const Seat& keeper : standing().keepers) status.keepers.push_back(keeper.name);
  status.succeeded = done_.size() - failed_.size();
  status.failed = failed_.size();
  status.lost = lost_.size();
  status.retried = standing().version.retried;
  status.measures.response = summary_.series.response.spread();
  status.measures.slowdown = summary_.series.slowdown.spread();
  status.state = done_.empty() ? JobState::waiting : JobState::running;
  status.finished = {};
  if (standing().over && summary_.whole) {
    status.state = failed_.empty() ? JobState::succeeded : JobState::failed;
    if (standing().halt == Halt::cancelled) status.state = JobState::cancelled;
    status.finished = standing().finished;
  }
  return status;
}

Roster Ledger::roster(Part part, bool with_passports) const {
  Roster roster{.standing = claim_of(summary_), .part = part};
  if (!with_passports) return roster;
  for (const Seat& keeper : standing().keepers) {
    MemberPtr member = office_.view.member(keeper.node);
    const auto met = std::ranges::find(keepers_, keeper.node, [](const MemberPtr& each) { return each->id; });
    if (!member && met != keepers_.end()) member = *met;
    if (member) roster.passports.push_back(member->passport);
  }
  return roster;
}

void Ledger::meet(std::span<const Passport> keepers) {
  if (keepers.empty()) return;
  std::vector<MemberPtr> met;
  for (const Passport& passport : keepers) {
    if (MemberPtr member = office_.view.check(passport)) met.push_back(std::move(member));
  }
  keepers_ = std::move(met);
}

// Results and notes

void Ledger::index() {
  done_ = editions().from(Grade::succeeded);
  failed_ = editions().from(Grade::failed);
  lost_ = editions().from(Grade::lost);
}

void Ledger::count(const Result& result) {
  // Where one attempt's result replaces another's, the measures keep the first.
  const bool measured = is_improved_by(result) && result.grade() != Grade::lost;
  summary_.editions.put(result.task, result.stamp);
  done_.add(result.task);
  result.stamp.grade >= Grade::failed ? failed_.add(result.task) : failed_.remove(result.task);
  result.stamp.grade == Grade::lost ? lost_.add(result.task) : lost_.remove(result.task);
  summary_.bytes += weight_of(result) + size_of(blobs_of(result));
  if (!measured) return;

  JobStatus& status = summary_.status;
  const Duration run = std::min(result.run_time(), Duration::max() - status.measures.work);
  auto tally = std::ranges::lower_bound(status.tallies, result.node, {}, &Tally::node);
  if (tally == status.tallies.end() || tally->node != result.node) {
    tally = status.tallies.insert(tally, {result.node, result.node_name});
  }
  ++tally->tasks;
  if (result.succeeded()) {
    tally->work += run;
  } else {
    ++tally->failed;
  }
  const Duration response = response_of(time_between(status.submitted, result.accepted), run);
  status.measures.work += run;
  summary_.series.response.add(to_seconds(response), to_seconds(run));
  summary_.series.slowdown.add(response_over(response, run), to_seconds(run));
}

void Ledger::enter(Result result) {
  const Task task = result.task;
  result.stamp.grade = result.grade();
  const bool replaces = done_.contains(task);
  if ((!replaces && !lacks(task)) || is_void(result.stamp) || (replaces && editions().has(task, result.stamp))) return;
  if (replaces) office_.journal.append(DropResults{id(), TaskSet(task)});
  drop_note(task);
  count(result);
  note_change(task, weight_of(result));
  changes_.complete = changes_.complete && copies_results_;
  if (changes_.complete) changes_.results.push_back(result);
  office_.journal.append(NewResult{id(), ++summary_.position, std::move(result)});
  if (replaces || summary_.position % results_per_summary == 0) save();
}

void Ledger::absorb(const Note& note) {
  if (!lacks(note.task)) return;
  Note merged = note_of(note.task);
  const std::optional<Checkpoint> before = merged.checkpoint;
  if (!merged.absorb(note)) return;
  note_change(note.task, weight_of(merged));
  office_.journal.append(NewNote{id(), merged});
  release_when_durable(before);
  keep(std::move(merged));
}

void Ledger::keep(Note note) {
  if (note.checkpoint) office_.files.pin(id(), *note.checkpoint);
  note.setbacks_by(Setback::Cause::node_died).empty() ? accused_.remove(note.task) : accused_.add(note.task);
  Note& kept = notes_[note.task];
  kept = std::move(note);
}

void Ledger::drop_note(Task task) {
  const auto entry = notes_.extract(task);
  if (!entry) return;
  accused_.remove(task);
  office_.journal.append(DropNote{id(), task});
  release_when_durable(entry.mapped().checkpoint);
}

void Ledger::release_when_durable(const std::optional<Checkpoint>& checkpoint) {
  if (!checkpoint || !checkpoint->content.stored) return;
  office_.journal.then([&files = office_.files, job = id(), old = *checkpoint] { files.unpin(job, old); });
}

void Ledger::note_change(Task task, std::size_t weight) {
  ++serial_;
  changes_.tasks.add(task);
  changes_.weight += weight;
  changes_.complete = changes_.complete && changes_.weight <= 2 * limits::page_bytes;
}

Ledger::Changes Ledger::take_changes(bool with_results) {
  copies_results_ = with_results;
  return std::exchange(changes_, {});
}

// The standing

void Ledger::adopt(Standing standing, bool whole) {
  const Standing before = std::exchange(summary_.standing, std::move(standing));
  summary_.whole = whole || summary_.standing.removed;
  if (summary_.standing.removed && job_) drop_all();
  if (job_ && summary_.standing.version.retried > before.version.retried) drop_failures();
  ++serial_;
  save();
}

void Ledger::amend(const std::function<void(Standing&)>& change) {
  Standing changed = standing();
  change(changed);
  ++changed.version.revision;
  adopt(std::move(changed), true);
}

void Ledger::drop_failures() {
  std::erase_if(summary_.editions.list, [this](const Edition& edition) { return is_void(edition.stamp); });
  const TaskSet before = std::move(done_);
  index();
  office_.journal.append(DropResults{id(), before - done_});
  for (Tally& tally : summary_.status.tallies) tally.tasks -= std::exchange(tally.failed, 0);
  std::erase_if(summary_.status.tallies, [](const Tally& tally) { return tally.tasks == 0; });
}

void Ledger::drop_all() {
  office_.journal.append(DropJob{id()});
  summary_ = {.standing = std::move(summary_.standing), .whole = true};
  job_ = nullptr;
  notes_.clear();
  accused_ = {};
  changes_ = {};
  index();
  office_.files.set_kept(id(), false);
}

void Ledger::save() {
  summary_.status = status();
  office_.journal.append(summary_);
}

// Pages

void Ledger::read_page(TaskSet tasks, const std::function<void(Page, TaskSet)>& deliver) {
  const TaskSet stored = tasks & done_;
  ++reads_;
  office_.journal.read(SelectResults{id(), stored, limits::tasks},
                       lifetime_.guard([this, tasks = std::move(tasks), deliver](Rows rows) mutable {
                         --reads_;
                         office_.touch(id());
                         Page page{std::move(rows.results)};
                         // The page ends at the first task for which there is no room.
                         Task last =
                             weight_of(page) >= limits::page_bytes ? page.results.back().task : Task{limits::tasks};
                         std::size_t room = limits::page_bytes;
                         for (auto entry = tasks.empty() ? notes_.end() : notes_.lower_bound(tasks.lowest());
                              entry != notes_.end() && entry->first <= last; ++entry) {
                           if (!tasks.contains(entry->first)) continue;
                           room -= std::min(room, weight_of(page.notes.emplace_back(entry->second)));
                           if (room == 0) last = entry->first;
                         }
                         std::erase_if(page.results, [last](const Result& result) { return result.task > last; });
                         deliver(std::move(page), tasks - TaskSet::first(std::to_underlying(last)));
                       }));
}

void Ledger::gather(NodeId from, Page page, std::function<void(std::optional<Page>)> deliver) {
  struct Gathering {
    Page page;
    std::vector<Checkpoint> pinned;
    std::size_t awaited = 1;
    bool failed = false;
  };
  const auto state = std::make_shared<Gathering>(Gathering{std::move(page)});
  const auto conclude = lifetime_.guard([this, state, deliver = std::move(deliver)] {
    deliver(state->failed ? std::nullopt : std::optional(std::move(state->page)));
    for (const Checkpoint& checkpoint : state->pinned) office_.files.unpin(id(), checkpoint);
  });
  // By way of the agenda, since a fetch may call back at once.
  const auto on_fetched = [&agenda = office_.context.agenda, state, conclude] {
    if (--state->awaited == 0) agenda.after(0s, conclude);
  };
  for (Note& note : state->page.notes) {
    if (!note.checkpoint || !note.checkpoint->content.stored) continue;
    const Content& content = state->pinned.emplace_back(*note.checkpoint).content;
    office_.files.pin(id(), *note.checkpoint);
    ++state->awaited;
    office_.files.fetch(id(), from, {{content.hash, content.size}}, [on_fetched, &note](bool fetched) {
      if (!fetched) note.checkpoint.reset();
      on_fetched();
    });
  }
  std::vector<Blob> blobs;
  for (const Result& result : state->page.results) std::ranges::copy(blobs_of(result), std::back_inserter(blobs));
  office_.files.fetch(id(), from, blobs, [on_fetched, state](bool fetched) {
    state->failed = !fetched;
    on_fetched();
  });
}

}  // namespace potluck
