// Looks after the ledgers that have left memory, with two timers for all of them: it opens one again when a node
// that is owed news of it is back, or a fellow keeper is lost, and drops copies that have expired.
#pragma once

#include <functional>

#include "node/core/office.hpp"

namespace potluck {

class Archive {
 public:
  Archive(Office& office, std::function<bool(JobId)> is_in_memory, std::function<void(JobId)> wake)
      : office_(office), is_in_memory_(std::move(is_in_memory)), wake_(std::move(wake)) {}

  void add(const LedgerSummary& summary);
  void remove(const LedgerSummary& summary);
  void count_hours();

  void on_peer_up(NodeId peer) { wake_all(owed_, peer); }
  void on_peer_down(const PeerDown& down);

 private:
  using Index = std::map<NodeId, std::set<JobId>>;

  void wake_all(Index& index, NodeId node);
  void call_round();

  Office& office_;
  std::function<bool(JobId)> is_in_memory_;
  std::function<void(JobId)> wake_;
  Index owed_;
  Index fellows_;
  std::map<NodeId, std::uint32_t> missed_calls_;
  std::optional<Instant> call_at_;
  std::optional<Instant> hour_ends_;
};

}  // namespace potluck
