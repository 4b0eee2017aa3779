// Spreads profiles and load among neighbours. A new profile is passed on at once, unless the pool is too large
// for a view. Loads go round at an interval that doubles while nothing changes, so an idle pool is nearly
// silent. In a large or busy pool something is always changing, so quick rounds are rationed.
#pragma once

#include <vector>

#include "overlay/neighbours.hpp"

namespace potluck {

class Gossiper {
 public:
  Gossiper(Context& context, View& view, Links& links, Neighbours& neighbours);

  // Both are true if the sender told of nobody whose profile must still be asked for.
  bool on_gossip(NodeId peer, const Gossip& gossip);
  bool on_hints(NodeId peer, const std::vector<Hint>& hints);

  // Tells a new neighbour of everybody in the view; it asks for the profiles that it lacks.
  void introduce(NodeId peer);
  void announce(const MemberPtr& member);

  // Call after each round of events. True if the view has gained a node or a profile.
  bool settle(const Load& load);

 private:
  void on_own_key(const MemberPtr& other);
  void send_news();
  void schedule_round(Duration interval);
  void round();
  [[nodiscard]] Gossip freshest_hints(std::size_t count);

  Context& context_;
  View& view_;
  Links& links_;
  Neighbours& neighbours_;
  std::vector<Passport> news_;
  NodeSet asked_for_;  // Just now, of one neighbour or another.
  Load gossiped_load_;
  Duration interval_{};
  Instant paid_until_{};  // Each round moves it on by the sustained interval.
  std::optional<Instant> round_at_;
  NodeId last_partner_;
  bool outranking_ = false;
};

}  // namespace potluck
