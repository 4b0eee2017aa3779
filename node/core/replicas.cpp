#include "node/core/replicas.hpp"

#include <algorithm>

#include "node/core/seating.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

using Phase = Replica::Phase;

constexpr Duration longest_merge = 5s;
constexpr Duration longest_recruiting = 7s;  // Two rounds of calls that nobody answers.
constexpr Duration first_shunning = 15s;
constexpr Duration longest_shunning = 1h;

// The more there is to copy, the more it is worth waiting for a keeper to come back.
Duration patience_with_absentee(const LedgerSummary& summary) {
  if (summary.standing.over) return 0s;
  return 1s * std::clamp<std::int64_t>(static_cast<std::int64_t>(summary.bytes / limits::mib), 1, 50);
}

}  // namespace

void Replicas::visit(NodeId node, bool awaited) {
  if (node == office_.self()) return;
  if (awaited) awaited_.insert(node);
  const auto known = replicas_.find(node);
  if (known == replicas_.end() || known->second.phase() != Phase::calling) call(node, false);
}

void Replicas::visit_formers() {
  for (const NodeId node : ledger_.standing().formers) visit(node);
}

void Replicas::call(NodeId node, bool with_description) {
  replicas_.try_emplace(node, office_, ledger_, node, pulled_).first->second.call(with_description);
  office_.touch(ledger_.id());
}

void Replicas::when_safe(OnSafe action) {
  waiters_.emplace_back(ledger_.serial(), std::move(action));
  office_.touch(ledger_.id());
}

void Replicas::set_own(Report report) {
  own_ = std::move(report);
  own_is_new_ = true;
}

void Replicas::resign(const Roster& successor) {
  for (const auto& [node, replica] : replicas_) {
    if (replica.phase() != Phase::absent) office_.links.send(node, successor);
  }
  for (const auto& [serial, action] : std::exchange(waiters_, {})) action(false);
}

std::uint32_t Replicas::copies() const {
  return 1 + static_cast<std::uint32_t>(std::ranges::count_if(replicas_, [](const auto& entry) {
           return entry.second.phase() == Phase::pushing && entry.second.confirmed() > 0;
         }));
}

TaskSet Replicas::being_pulled() const {
  TaskSet tasks;
  for (const auto& [node, replica] : replicas_) tasks += replica.wanted();
  return tasks;
}

bool Replicas::at_rest() const {
  return waiters_.empty() && std::ranges::all_of(replicas_, [](const auto& entry) {
           return entry.second.phase() == Phase::absent || entry.second.is_current();
         });
}

Ties Replicas::ties() const {
  const Standing& standing = ledger_.standing();
  Ties ties;
  for (const auto& [node, replica] : replicas_) {
    if (replica.phase() == Phase::absent) {
      ties.owed.push_back(node);
    } else if (!standing.origin_has_all) {
      ties.fellows.push_back(node);
    }
  }
  return ties;
}

// Messages

Replica* Replicas::in_session(NodeId peer, RequestId session) {
  const auto found = replicas_.find(peer);
  return found == replicas_.end() || !found->second.in_session(session) ? nullptr : &found->second;
}

void Replicas::on_inventory(const Member& peer, Inventory inventory) {
  Replica* replica = in_session(peer.id, inventory.session);
  if (replica == nullptr) {
    if (inventory.verdict == Verdict::accepted) visit(peer.id);
    return;
  }
  const Standing& standing = ledger_.standing();
  const bool returns = peer.id == standing.origin && !standing.seats(peer.id) && ledger_.job();
  if (returns && inventory.verdict != Verdict::declined) {
    ledger_.amend([&](Standing& next) { seat(next, peer, 1, ledger_.job()->spec.keepers); });
  }
  if (inventory.verdict == Verdict::accepted) remember(peer.id);
  for (const NodeId stray :
       std::span(inventory.strays).first(std::min(inventory.strays.size(), limits::former_keepers))) {
    if (remember(stray)) visit(stray);
  }
  if (inventory.verdict == Verdict::declined) shun(peer.id);
  replica->on_inventory(std::move(inventory));
}

// So that it is told of a retry or a removal. True if it was not known.
bool Replicas::remember(NodeId node) {
  if (ledger_.standing().lists(node)) return false;
  ledger_.amend([node](Standing& standing) { unseat(standing, node); });
  return true;
}

void Replicas::on_pulled(NodeId peer, Pulled pulled) {
  if (Replica* replica = in_session(peer, pulled.session)) replica->on_pulled(std::move(pulled));
}

void Replicas::on_confirm(NodeId peer, const Confirm& confirm) {
  Replica* replica = in_session(peer, confirm.session);
  if (replica == nullptr) return;
  if (confirm.failed) shun(peer);
  replica->on_confirm(confirm);
}

void Replicas::on_peer_up(NodeId peer) {
  const auto found = replicas_.find(peer);
  if (found != replicas_.end() && found->second.phase() == Phase::absent) call(peer, false);
}

void Replicas::on_peer_down(const PeerDown& down) {
  const auto found = replicas_.find(down.peer);
  if (found == replicas_.end() || found->second.phase() == Phase::absent) return;
  const bool was_in_touch = found->second.phase() != Phase::calling;
  found->second.give_up();
  office_.touch(ledger_.id());
  if (!was_in_touch) return;
  last_company_ = office_.now();
  if (down.cause == PeerDown::Cause::neither) call(down.peer, false);
}

// Seats

// Each try may send it the files again.
void Replicas::shun(NodeId node) {
  Shunned& shunned = shunned_[node];
  shunned.length = std::clamp(4 * shunned.length, first_shunning, longest_shunning);
  shunned.until = office_.now() + shunned.length;
}

bool Replicas::is_shunned(NodeId node) {
  const auto found = shunned_.find(node);
  return found != shunned_.end() && !office_.is_due(ledger_.id(), found->second.until);
}

bool Replicas::any_keeper_up() const {
  return std::ranges::any_of(replicas_, [this](const auto& entry) {
    return entry.second.phase() != Phase::absent && ledger_.standing().seats(entry.first) &&
           office_.links.is_up(entry.first);
  });
}

void Replicas::tend() {
  const Standing& standing = ledger_.standing();
  std::erase_if(replicas_, [&standing](const auto& entry) {
    const NodeId node = entry.first;
    const bool remembered = standing.lists(node) || node == standing.origin;
    return entry.second.phase() == Phase::dismissed || (entry.second.phase() == Phase::absent && !remembered);
  });
  for (auto& [node, replica] : replicas_) {
    const bool unseated = replica.phase() == Phase::pushing && !standing.seats(node);
    const bool absent = replica.phase() == Phase::absent && !standing.over;
    if (unseated || (absent && !is_shunned(node) && office_.is_due(ledger_.id(), replica.next_call())))
      replica.call(false);
  }
  fill_seats();
  for (const NodeId node : NodeSet(awaited_)) {
    const auto found = replicas_.find(node);
    const bool answered =
        found == replicas_.end() || found->second.phase() == Phase::absent || found->second.phase() == Phase::pushing;
    if (answered || office_.is_due(ledger_.id(), began_ + longest_merge)) awaited_.erase(node);
  }
}

void Replicas::fill_seats() {
  const Standing& standing = ledger_.standing();
  const bool unshared = !waiters_.empty() && shared_ == 0 && standing.version.term == 1;
  if (!ledger_.job() || (standing.origin_has_all && !unshared)) return;
  while (standing.keepers.size() < ledger_.job()->spec.keepers && replace(std::nullopt)) {
  }
  for (const Seat& keeper : std::vector(standing.keepers)) {
    if (keeper.node == office_.self()) continue;
    const Replica& replica = replicas_.try_emplace(keeper.node, office_, ledger_, keeper.node, pulled_).first->second;
    if (replica.phase() != Phase::absent) continue;
    const Instant due = replica.missing_since() + patience_with_absentee(ledger_.summary());
    if (!any_keeper_up() || office_.is_due(ledger_.id(), due)) replace(keeper.node);
  }
}

bool Replicas::replace(std::optional<NodeId> absentee) {
  const MemberPtr chosen = choose_keeper(ledger_.standing(), office_.view, office_.links, office_.context.random,
                                         [this](NodeId node) { return replicas_.contains(node) || is_shunned(node); });
  if (!chosen) return false;
  if (absentee) {
    office_.context.log.push_back(sprint("job {}: {} keeps it in place of {}", to_string(ledger_.id()),
                                         printable(chosen->profile.name), office_.view.name_of(*absentee)));
  }
  ledger_.amend([&](Standing& standing) {
    if (absentee) unseat(standing, *absentee);
    seat(standing, *chosen, limits::keepers, limits::keepers);
  });
  call(chosen->id, true);
  return true;
}

// Changes

void Replicas::push() {
  note_origin();
  const Ledger::Changes changes = ledger_.take_changes(!replicas_.empty());
  for (auto& [node, replica] : replicas_) {
    replica.push(changes, own_, own_is_new_);
    shared_ = std::max(shared_, replica.confirmed());
  }
  own_is_new_ = false;
  if (writing_ < ledger_.serial()) {
    office_.journal.then(lifetime_.guard([this, serial = writing_ = ledger_.serial()] {
      durable_ = serial;
      if (!waiters_.empty()) office_.touch(ledger_.id());
    }));
  }
  release_waiters();
}

void Replicas::note_origin() {
  const Standing& standing = ledger_.standing();
  const auto origin = replicas_.find(standing.origin);
  const auto has_heard = [](const auto& entry) { return entry.second.is_current(); };
  if (standing.removed && !standing.origin_has_all && std::ranges::all_of(replicas_, has_heard)) {
    ledger_.amend([](Standing& next) { next.origin_has_all = true; });
  }
  if (!standing.over || standing.removed || origin == replicas_.end()) return;
  const bool has_all = standing.origin_has_all ? !origin->second.lacks_results() : origin->second.is_current();
  if (has_all == standing.origin_has_all) return;
  ledger_.amend([has_all](Standing& next) { next.origin_has_all = has_all; });
  if (has_all) visit_formers();  // Their copies can expire now.
}

bool Replicas::is_alone() {
  if (any_keeper_up()) return false;
  const bool calling = std::ranges::any_of(replicas_, [this](const auto& entry) {
    return entry.second.phase() == Phase::calling && ledger_.standing().seats(entry.first);
  });
  return !calling || office_.is_due(ledger_.id(), last_company_ + longest_recruiting);
}

void Replicas::release_waiters() {
  while (merged() && !waiters_.empty() && waiters_.front().first <= durable_ &&
         (waiters_.front().first <= shared_ || is_alone())) {
    const OnSafe action = std::move(waiters_.front().second);
    waiters_.pop_front();
    action(true);
  }
}

}  // namespace potluck
