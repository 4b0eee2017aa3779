// A lead's care of the other copies of its ledger: it keeps the seats filled, calls on every node that may have
// a copy, and says when a change is safe.
#pragma once

#include <deque>

#include "node/core/replica.hpp"

namespace potluck {

class Replicas {
 public:
  // False if this node ceased to lead first.
  using OnSafe = std::function<void(bool safe)>;

  Replicas(Office& office, Ledger& ledger) : office_(office), ledger_(ledger) {}

  // A node that has a copy, or is owed news. The ledger is not merged until those that are awaited have given
  // what they have, or have turned out to be away.
  void visit(NodeId node, bool awaited = false);
  void visit_formers();
  [[nodiscard]] bool merged() const { return awaited_.empty(); }

  // Safe: durable here and on another keeper, or here alone where no other can be had.
  void when_safe(OnSafe action);

  [[nodiscard]] std::uint32_t copies() const;  // On keepers that are in session, and here.
  [[nodiscard]] bool at_rest() const;
  [[nodiscard]] Ties ties() const;

  void set_own(Report report);
  void resign(const Roster& successor);

  void on_inventory(const Member& peer, Inventory inventory);
  void on_pulled(NodeId peer, Pulled pulled);
  void on_confirm(NodeId peer, const Confirm& confirm);
  void on_peer_up(NodeId peer);
  void on_peer_down(const PeerDown& down);

  // Tasks whose results are on their way from other copies.
  [[nodiscard]] TaskSet being_pulled() const;

  // Tasks whose results have come from other copies since the last call.
  TaskSet take_pulled() { return std::exchange(pulled_, {}); }

  // In this order. Actions that wait for safety run in the second.
  void tend();
  void push();

 private:
  struct Shunned {  // It could not store what it was sent.
    Duration length{};
    Instant until{};
  };

  bool remember(NodeId node);
  void shun(NodeId node);
  [[nodiscard]] bool is_shunned(NodeId node);
  [[nodiscard]] Replica* in_session(NodeId peer, RequestId session);
  [[nodiscard]] bool any_keeper_up() const;
  [[nodiscard]] bool is_alone();
  void call(NodeId node, bool with_description);
  void fill_seats();
  bool replace(std::optional<NodeId> absentee);
  void note_origin();
  void release_waiters();

  Office& office_;
  Ledger& ledger_;
  std::map<NodeId, Replica> replicas_;
  std::map<NodeId, Shunned> shunned_;
  NodeSet awaited_;
  Instant began_ = office_.now();
  Instant last_company_ = office_.now();
  TaskSet pulled_;
  std::optional<Report> own_;
  bool own_is_new_ = false;

  std::deque<std::pair<std::uint64_t, OnSafe>> waiters_;
  std::uint64_t writing_ = 0;  // Serials.
  std::uint64_t durable_ = 0;
  std::uint64_t shared_ = 0;
  Lifetime lifetime_;
};

}  // namespace potluck
