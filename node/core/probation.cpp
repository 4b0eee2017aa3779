#include "node/core/probation.hpp"

#include <algorithm>

#include "node/core/attempts.hpp"

namespace potluck {
namespace {

constexpr std::uint32_t failures_to_bar = 3;
constexpr std::uint32_t confirmations_to_trust = 2;
constexpr std::uint32_t most_summonses = 8;
constexpr std::size_t most_suspects = 32;
constexpr Duration quick_failure = 3s;  // Slower ones are not worth a second run until there are several.
constexpr Duration longest_wait_for_trial = 3s;
constexpr std::int32_t command_not_found = 127;

}  // namespace

bool Probation::Record::is_serious() const { return cannot_start || failures >= failures_to_bar; }

bool Probation::is_proven(NodeId node) const {
  const Tally* tally = ledger_.tally_of(node);
  return tally != nullptr && tally->tasks > tally->failed;
}

bool Probation::is_barred(NodeId node) const {
  const auto found = records_.find(node);
  return found != records_.end() && (found->second.barred || found->second.convicted_until > office_.now());
}

bool Probation::is_under_suspicion(NodeId node) const {
  return is_barred(node) || (records_.contains(node) && !records_.at(node).held.empty());
}

bool Probation::fails_everywhere() const { return hopeless_ && ledger_.done().size() == ledger_.failed().size(); }

bool Probation::hold(Result& failure) {
  const JobSpec& spec = ledger_.job()->spec;
  const bool unstartable = failure.ending == Ending::unstartable;
  if (is_proven(failure.node) || fails_everywhere() || (spec.has_effects() && !unstartable)) return false;
  Record& record = records_[failure.node];
  if (record.convicted_until && *record.convicted_until <= office_.now()) record = {};
  if (record.confirmed >= confirmations_to_trust) return false;
  if (!record.held.contains(failure.task)) ++record.failures;
  record.cannot_start = record.cannot_start || unstartable || (failure.exit_code == command_not_found && !spec.live);
  const bool worth_a_trial = ledger_.job()->tasks > 1 && failure.run_time() < quick_failure;
  if (!record.is_serious() && !worth_a_trial) return false;
  if (record.held.empty()) record.held_since = office_.now();
  record.held[failure.task] = std::move(failure);
  return true;
}

void Probation::on_counted(Task task) {
  for (auto& [node, record] : records_) {
    if (!record.held.contains(task)) continue;
    ++record.confirmed;
    record.summonses = 0;
  }
}

void Probation::on_peer_down(NodeId node) {
  const auto found = records_.find(node);
  if (found == records_.end()) return;
  found->second.held.clear();
  found->second.barred = false;
}

Probation::Findings Probation::review() {
  Findings findings;
  const bool was_hopeless = hopeless_;
  for (auto& [node, record] : records_) review(node, record, findings);
  if (hopeless_ != was_hopeless) office_.touch(ledger_.id());
  return findings;
}

void Probation::review(NodeId node, Record& record, Findings& findings) {
  if (record.held.empty() && !record.barred) return;
  std::erase_if(record.held, [&](auto& entry) {
    const Task task = entry.first;
    if (ledger_.lacks(task) && !is_spent(ledger_.note_of(task), entry.second)) return false;
    if (ledger_.lacks(task)) {
      findings.upheld.push_back(std::move(entry.second));
    } else if (!ledger_.failed().contains(task)) {
      ++record.refuted;
      record.summonses = 0;
    }
    return true;
  });
  const bool trusted = is_proven(node) || record.confirmed >= confirmations_to_trust || fails_everywhere();
  if (!trusted && record.is_serious() && record.refuted > 0) {
    if (!record.convicted_until) record.convicted_until = office_.now() + bar_length;
    for (auto& [task, failure] : std::exchange(record.held, {})) findings.overturned.push_back(std::move(failure));
    findings.bars.emplace_back(node, Bar::imposed);
    record.barred = false;
    return;
  }
  if (!record.held.empty() && (trusted || !keep_on_trial(record, findings))) {
    for (auto& [task, failure] : std::exchange(record.held, {})) findings.upheld.push_back(std::move(failure));
    record.summonses = 0;
  }
  const bool barred = record.is_serious() && !record.held.empty();
  if (std::exchange(record.barred, barred) != barred) {
    findings.bars.emplace_back(node, barred ? Bar::imposed : Bar::lifted);
  }
}

// False if no trial can be had.
bool Probation::keep_on_trial(Record& record, Findings& findings) {
  const Result& failure = record.held.begin()->second;
  const Task task = failure.task;
  if (std::ranges::any_of(findings.trials, [task](const Trial& trial) { return trial.repeat.task == task; }))
    return true;
  bool summoned = false;
  for (const NodeId node : claims_.claimants(task)) {
    if (node == NodeId{} || (records_.contains(node) && records_.at(node).held.contains(task))) continue;
    summoned = true;
    const Claims::Holder* holder = claims_.find(node);
    const auto runs_it = [task](const Run& run) { return run.tasks.contains(task); };
    if (holder != nullptr && std::ranges::any_of(holder->runs, runs_it)) return true;
  }
  if (!record.is_serious() && office_.is_due(ledger_.id(), record.held_since + longest_wait_for_trial)) return false;
  if (summoned) return true;
  const std::optional<NodeId> witness = find_witness();
  if (!witness || ++record.summonses > most_summonses) {
    hopeless_ = true;
    return false;
  }
  findings.trials.push_back({*witness, {task, failure.attempt}});
  return true;
}

// A node where tasks have succeeded, if there is one; and one with room, if there is one.
std::optional<NodeId> Probation::find_witness() const {
  std::optional<NodeId> best;
  std::tuple<bool, bool, std::uint64_t> best_merit;
  const auto weigh = [&](const Member& member, bool has_room) {
    if (!can_run(member, ledger_.job()->spec) || is_under_suspicion(member.id)) return;
    const std::tuple merit(is_proven(member.id), has_room, office_.context.random.next());
    if (best && merit < best_merit) return;
    best = member.id;
    best_merit = merit;
  };
  const Member& self = *office_.context.identity.member();
  weigh(self, office_.links.own_hint().load.spare > 0);
  if (self.profile.keeps) {
    for (const Peer& peer : office_.view.peers()) weigh(*peer.member, peer.load.spare > 0);
  }
  return std::get<0>(best_merit) || records_.size() < most_suspects ? best : std::nullopt;
}

}  // namespace potluck
