#include "node/core/keeper.hpp"

#include <algorithm>

#include "node/core/courier.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr std::uint32_t results_per_summary = 2048;  // At most this many are read back at a restart.
constexpr Duration summary_delay = 1s;
constexpr std::size_t partners_per_ack = 4;

}  // namespace

const Ledger* Keeper::find(JobId job) const {
  const auto found = ledgers_.find(job);
  return found == ledgers_.end() ? nullptr : &found->second;
}

Ledger* Keeper::find_open(JobId job) {
  const auto found = ledgers_.find(job);
  return found == ledgers_.end() || found->second.over() ? nullptr : &found->second;
}

JobStatus Keeper::status_of(const Ledger& ledger) const {
  JobStatus status = ledger.measured_status();
  if (status.over()) return status;
  status.keepers = {context_.identity.profile().name};
  status.running = ledger.claims.running();
  status.state = status.running + status.ended() > 0 ? JobState::running : JobState::waiting;
  if (status.running == 0) status.obstacle = obstacle_to(ledger);
  return status;
}

std::string Keeper::obstacle_to(const Ledger& ledger) const {
  for (const auto& [node, holder] : ledger.claims.holders()) {
    if (!holder.fault.empty()) return sprint("{}: {}", view_.name_of(node), printable(holder.fault));
  }
  const JobSpec& spec = ledger.job->spec;
  const auto able = [&spec](const Peer& peer) { return can_run(*peer.member, spec); };
  if (can_run(*context_.identity.member(), spec) || std::ranges::any_of(view_.peers(), able)) return "";
  std::vector<std::string> needs{"slots for it"};
  for (const Label& label : spec.required) needs.push_back(printable(label.key + "=" + label.value));
  return "no node that is up has " + join(needs, " and ");
}

// Beginning and end

Ledger& Keeper::open(const JobPtr& job, LedgerSummary&& summary) {
  files_.retain(job->id(), context_.self());
  return ledgers_.try_emplace(job->id(), job, std::move(summary)).first->second;
}

const Ledger& Keeper::submit(JobSpec spec) {
  spec.submitted = context_.agenda.wall();
  const JobPtr job = context_.identity.sign_job(std::move(spec));
  Ledger& ledger = open(job, {.status = {.id = job->id(),
                                         .name = job->spec.name,
                                         .lead = context_.self(),
                                         .keepers = {context_.identity.profile().name},
                                         .submitted = job->spec.submitted,
                                         .tasks = job->tasks}});
  journal_.append(NewJob{job});
  journal_.append(ledger.summary);
  // Tasks are free of effects, so they may start before the job is durable.
  requeue(ledger, TaskSet::first(job->tasks));
  settle(ledger);
  return ledger;
}

void Keeper::resume(UnfinishedLedger stored) {
  const JobPtr job = check_job(stored.spec, *context_.identity.member(), context_.crypto);
  if (!job) {
    context_.log.push_back(sprint("cannot resume job {}: it is damaged", to_string(stored.summary.status.id)));
    return;
  }
  Ledger& ledger = open(job, std::move(stored.summary));
  for (const Result& result : stored.later_results) ledger.count(result);
  ledger.contested = TaskSet::first(job->tasks);
  // Other nodes may still be at work on it; give them time to say so.
  ledger.claims.expect(std::nullopt, ledger.contested, context_.now() + (view_.empty() ? 0s : working_patience));
  settle(ledger);
}

void Keeper::cancel(JobId job) {
  if (Ledger* ledger = find_open(job)) end(*ledger, JobState::cancelled);
}

void Keeper::end(Ledger& ledger, JobState state) {
  ledger.summary.status = ledger.measured_status();
  ledger.summary.series = {};
  ledger.summary.status.state = state;
  ledger.summary.status.finished = context_.agenda.wall();
  journal_.append(ledger.summary);
  changed_.insert(ledger.id());
  for (const NodeId holder : std::exchange(ledger.watched, {})) links_.unwatch(holder);
  journal_.then([this, job = ledger.id()] {
    for (const NodeId node : ledgers_.at(job).involved) {
      if (links_.is_up(node)) links_.send(node, Ack{.job = job, .over = true});
    }
    ledgers_.erase(job);
    files_.release(job);
  });
}

// Results

void Keeper::on_report(const Member& holder, Report report) {
  Ledger* ledger = find_open(report.job);
  if (ledger == nullptr) {
    journal_.then([this, to = holder.id, job = report.job] { links_.send(to, Ack{.job = job, .over = true}); });
    return;
  }
  const TaskSet every_task = TaskSet::first(ledger->job->tasks);
  report.claimed = report.claimed & every_task;
  report.running = (report.running & report.claimed).take_lowest(holder.profile.slots);
  ledger->involved.insert(holder.id);
  for (Result& result : report.results) {
    result.node = holder.id;
    result.node_name = holder.profile.name;
    consider(*ledger, std::move(result));
  }
  for (HandOff& hand_off : report.passed) {
    hand_off.tasks = hand_off.tasks & every_task;
    ledger->summary.status.measures.migrations += hand_off.tasks.size();
    ledger->involved.insert(hand_off.to);
    // Call a receiver that cannot call this node, or that may be dead already.
    const MemberPtr receiver = view_.member(hand_off.to);
    const bool doubtful = context_.identity.profile().addresses.empty() || view_.gone().contains(hand_off.to);
    if (doubtful && receiver && !receiver->profile.addresses.empty()) links_.connect(hand_off.to);
  }
  if (!report.passed.empty()) store_summary_soon(*ledger);
  requeue(*ledger, ledger->claims.update(holder.id, report, context_.now() + working_patience));
  acknowledge(*ledger, holder.id, report.claimed, partners_for(holder, report));
  settle(*ledger);
}

// Results can be counted again after a restart, but migrations are in the summary alone.
void Keeper::store_summary_soon(Ledger& ledger) {
  if (std::exchange(ledger.summary_is_due, true)) return;
  context_.agenda.after(summary_delay, [this, job = ledger.id()] {
    if (Ledger* open = find_open(job)) {
      open->summary_is_due = false;
      journal_.append(open->summary);
    }
  });
}

void Keeper::consider(Ledger& ledger, Result result) {
  if (!ledger.lacks(result.task)) return;
  vet(result, {});
  const std::vector<Blob> blobs = blobs_of(result);
  const NodeId holder = result.node;
  if (blobs.empty() || holder == context_.self()) {
    accept(ledger, std::move(result));
    return;
  }
  ledger.arriving.emplace(result.task, holder);
  // By way of the agenda, since the fetch may call back at once, in the middle of a report.
  files_.fetch(ledger.id(), holder, blobs, [this, job = ledger.id(), result = std::move(result)](bool fetched) mutable {
    context_.agenda.after(
        0s, [this, job, fetched, result = std::move(result)]() mutable { on_files(job, std::move(result), fetched); });
  });
}

void Keeper::on_files(JobId job, Result result, bool fetched) {
  Ledger* ledger = find_open(job);
  const NodeId holder = result.node;
  const TaskSet task(result.task);
  if (ledger == nullptr) return;
  const bool awaited = ledger->arriving.erase({result.task, holder}) > 0;
  if (fetched && ledger->lacks(result.task)) accept(*ledger, std::move(result));
  if (ledger->lacks(task.lowest())) {
    if (awaited) links_.send(holder, Ack{.job = job, .rejected = task});
    return;
  }
  ledger->claims.trim(holder);
  acknowledge(*ledger, holder, task, {});
  settle(*ledger);
}

void Keeper::accept(Ledger& ledger, Result result) {
  result.accepted = context_.agenda.wall();
  ledger.count(result);
  changed_.insert(ledger.id());
  const std::uint32_t position = ledger.summary.status.ended();
  journal_.append(NewResult{ledger.id(), position, std::move(result)});
  if (position % results_per_summary == 0) journal_.append(ledger.summary);
}

void Keeper::acknowledge(Ledger& ledger, NodeId holder, const TaskSet& claimed, std::vector<Hint> hints) {
  const TaskSet done = claimed & ledger.summary.done;
  std::vector<std::pair<NodeId, Ack>> acks;
  if (!done.empty() || !hints.empty())
    acks.emplace_back(holder, Ack{.job = ledger.id(), .done = done, .hints = std::move(hints)});
  // Whoever else holds one of these can stop.
  if (const TaskSet settled = done & ledger.contested; !settled.empty()) {
    for (const auto& [node, other] : ledger.claims.holders()) {
      if (TaskSet theirs = settled & other.claimed; !theirs.empty())
        acks.emplace_back(node, Ack{ledger.id(), std::move(theirs)});
    }
    for (const auto& [node, ack] : acks) ledger.claims.trim(node);
  }
  if (acks.empty()) return;
  journal_.then([this, acks = std::move(acks)] {
    for (const auto& [node, ack] : acks) {
      if (links_.is_up(node)) links_.send(node, ack);
    }
  });
}

// The lead hears from every holder, so near a job's end its view is fresher than gossip. It passes that
// on: peers with tasks to spare to a holder that has none, and idle peers to one with a last few,
// which a thief would be unlikely to find.
std::vector<Hint> Keeper::partners_for(const Member& holder, const Report& report) const {
  std::vector<Hint> hints;
  if (!is_nearly_through(report.waiting, holder.profile)) return hints;
  for (const Peer& peer : view_.peers()) {
    if ((report.waiting == 0 ? peer.load.surplus : peer.load.spare) > 0) hints.push_back(view_.hint_of(peer));
  }
  context_.random.keep_sample(hints, partners_per_ack);
  return hints;
}

void Keeper::on_live(NodeId holder, Live live) {
  Ledger* ledger = find_open(live.job);
  live.output.node = holder;
  if (ledger != nullptr && ledger->append_live(live.output)) changed_.insert(live.job);
}

// Custody

void Keeper::on_peer_down(NodeId peer) {
  for (auto& [job, ledger] : ledgers_) {
    if (ledger.over() || !ledger.involved.contains(peer)) continue;
    std::erase_if(ledger.arriving, [peer](const auto& entry) { return entry.second == peer; });
    const auto holder = ledger.claims.holders().find(peer);
    const TaskSet running = holder == ledger.claims.holders().end() ? TaskSet{} : holder->second.running;
    const TaskSet loose = ledger.claims.drop(peer);
    for (const Task task : (running & loose).tasks()) ledger.next_attempt(task);
    if (!loose.empty()) {
      context_.log.push_back(
          sprint("job {}: took back {} from {}", to_string(job), counted(loose.size(), "task"), view_.name_of(peer)));
    }
    ledger.contested += loose;
    requeue(ledger, loose);
    settle(ledger);
  }
}

void Keeper::expire(JobId job) {
  Ledger* ledger = find_open(job);
  if (ledger == nullptr) return;
  ledger->expiry_at.reset();
  const TaskSet loose = ledger->claims.expire(context_.now());
  ledger->contested += loose;
  requeue(*ledger, loose);
  settle(*ledger);
}

void Keeper::requeue(Ledger& ledger, const TaskSet& tasks) {
  if (tasks.empty()) return;
  ledger.involved.insert(context_.self());
  ledger.claims.expect(context_.self(), tasks, context_.now() + working_patience);
  enqueue_(ledger.job, tasks, repeats_among(ledger.repeats, tasks));
}

std::optional<Keeper::CopyGrant> Keeper::grant_copy(const Member& asker, std::uint32_t copies) {
  for (auto& [job, ledger] : ledgers_) {
    if (ledger.over() || !can_run(asker, ledger.job->spec)) continue;
    if (const auto task = ledger.claims.worth_copying(asker.id, copies)) {
      ledger.contested.add(*task);
      ledger.involved.insert(asker.id);
      ledger.claims.expect(asker.id, TaskSet(*task), context_.now() + working_patience);
      settle(ledger);
      return CopyGrant{ledger.job, {*task, ledger.next_attempt(*task)}};
    }
  }
  return std::nullopt;
}

// Ends the job if it is complete; otherwise brings its watches and its timer up to date.
void Keeper::settle(Ledger& ledger) {
  const JobStatus& status = ledger.summary.status;
  if (status.ended() == status.tasks) {
    end(ledger, status.failed == 0 ? JobState::succeeded : JobState::failed);
    return;
  }
  for (const NodeId node : ledger.claims.take_changed()) {
    if (!ledger.claims.holders().contains(node)) {
      if (ledger.watched.erase(node) > 0) links_.unwatch(node);
    } else if (ledger.watched.insert(node).second) {
      links_.watch(node);
    }
  }
  if (const auto deadline = ledger.claims.next_deadline(); deadline && !ledger.expiry_at) {
    ledger.expiry_at = deadline;
    context_.agenda.at(*deadline, [this, job = ledger.id()] { expire(job); });
  }
}

}  // namespace potluck
