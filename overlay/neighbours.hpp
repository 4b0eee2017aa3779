// The few links that a node keeps open, over which gossip and waves travel, and the redialling of lost
// peers, which is what heals a split pool.
#pragma once

#include <vector>

#include "overlay/links.hpp"

namespace potluck {

class Neighbours {
 public:
  Neighbours(Context& context, View& view, Links& links) : context_(context), view_(view), links_(links) {}

  // Those this node chose, and those that chose it.
  [[nodiscard]] const NodeSet& all() const { return links_.kept_open(); }

  void on_peer_up(NodeId peer);
  void on_peer_down(NodeId peer);
  void on_befriend(NodeId peer, const Befriend& message);

  // Chooses more if there are too few, or none that is far.
  void top_up();

 private:
  [[nodiscard]] bool is_chosen(NodeId peer) const;
  void choose(NodeId peer);
  void drop(NodeId peer);
  void replace(NodeId crowded);
  void update(NodeId peer);
  void schedule_redial();
  void redial();

  Context& context_;
  View& view_;
  Links& links_;
  std::vector<NodeId> chosen_;  // Oldest first.
  NodeSet chosen_by_;
  NodeSet redialled_;
  NodeSet left_once_;
  std::optional<Instant> redial_at_;
};

}  // namespace potluck
