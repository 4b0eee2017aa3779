#include "node/core/archive.hpp"

#include <bit>

// NOLINTBEGIN(misc-no-recursion): these call each other back through the agenda, never nested.
namespace potluck {
namespace {

constexpr Duration calling_interval = 50s;
constexpr std::uint32_t rounds_per_summons = 256;  // At the least.

}  // namespace

void Archive::add(const LedgerSummary& summary) {
  for (const NodeId node : summary.ties.owed) owed_[node].insert(summary.standing.job);
  for (const NodeId node : summary.ties.fellows) fellows_[node].insert(summary.standing.job);
  if (summary.expires) count_hours();
  if (summary.ties.empty()) return;
  office_.context.agenda.no_later_than(office_.now() + calling_interval, call_at_, [this] { call_round(); });
}

void Archive::remove(const LedgerSummary& summary) {
  const auto untie = [job = summary.standing.job](Index& index, const std::vector<NodeId>& nodes) {
    for (const NodeId node : nodes) {
      if (index[node].erase(job); index.at(node).empty()) index.erase(node);
    }
  };
  untie(owed_, summary.ties.owed);
  untie(fellows_, summary.ties.fellows);
}

void Archive::on_peer_down(const PeerDown& down) {
  if (down.cause != PeerDown::Cause::neither) wake_all(fellows_, down.peer);
}

void Archive::wake_all(Index& index, NodeId node) {
  if (const auto entry = index.extract(node)) {
    for (const JobId job : entry.mapped()) wake_(job);
  }
}

void Archive::call_round() {
  if (owed_.empty() && fellows_.empty()) return;
  office_.context.agenda.no_later_than(office_.now() + calling_interval, call_at_, [this] { call_round(); });
  NodeSet nodes;
  for (const Index* index : {&owed_, &fellows_}) {
    for (const auto& [node, jobs] : *index) nodes.insert(node);
  }
  std::erase_if(missed_calls_,
                [&](const auto& entry) { return !nodes.contains(entry.first) || office_.links.is_up(entry.first); });
  for (const NodeId node : nodes) {
    if (office_.links.is_up(node)) {
      on_peer_up(node);
      continue;
    }
    office_.links.connect(node);
    // It may have no port, or another address by now. A wave costs the whole pool something.
    const std::uint32_t missed = missed_calls_[node]++;
    const bool is_time =
        missed == 0 ? office_.view.has_no_port(node) : std::has_single_bit(missed) || missed % rounds_per_summons == 0;
    if (is_time && owed_.contains(node) && !office_.view.has_no_port(office_.self())) office_.waves.summon(node);
  }
}

void Archive::count_hours() {
  office_.context.agenda.no_later_than(office_.now() + 1h, hour_ends_, [this, began = office_.now()] {
    if (office_.context.agenda.awake_since() > began) return count_hours();
    office_.journal.read(CountHour{}, [this](const Rows& rows) {
      for (const LedgerSummary& expired : rows.jobs) {
        const JobId job = expired.standing.job;
        if (is_in_memory_(job)) continue;
        remove(expired);
        office_.journal.append(DropJob{job});
        office_.files.retain(job);
        office_.files.release(job);
      }
      if (rows.any_expire) count_hours();
    });
  });
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
