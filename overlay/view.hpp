// The bounded set of peers that this node knows, with their last heard load.
#pragma once

#include <boost/container/flat_map.hpp>

#include <span>
#include <vector>

#include "overlay/context.hpp"

namespace potluck {

class View {
 public:
  // A peer that this node itself failed to reach. Nobody else's word puts one here.
  struct Gone {
    Peer peer;
    Instant since{};
    Instant next_dial{};
    Duration back_off{};
  };

  explicit View(Context& context) : context_(context) {}

  [[nodiscard]] std::span<const Peer> peers() const { return live_; }
  [[nodiscard]] boost::container::flat_map<NodeId, Gone>& gone() { return gone_; }
  [[nodiscard]] const Peer* find(NodeId node) const;  // Among the live. Good until the view next changes.
  [[nodiscard]] MemberPtr member(NodeId node);        // Live, gone or this node itself; otherwise null.
  [[nodiscard]] bool has_no_port(NodeId node);        // As far as is known.
  [[nodiscard]] std::string name_of(NodeId node);
  [[nodiscard]] std::size_t room() const;
  [[nodiscard]] bool empty() const { return live_.empty() && gone_.empty(); }

  // Null unless the passport is sound and of this pool. Skips the signatures if it is known already.
  [[nodiscard]] MemberPtr check(const Passport& passport);

  // Hearsay. A full view takes a stranger only if it is `needed`, and then drops somebody else.
  void learn(const MemberPtr& member, bool needed);

  // False if the hint is about a node, or a profile, that is worth asking for.
  bool merge(const Hint& hint);

  // First-hand knowledge.
  void met(const MemberPtr& member);
  void heard(NodeId node, const MemberPtr& member, std::uint64_t load_number, const Load& load);
  void measured(NodeId node, Duration round_trip);
  void lost(NodeId node);
  void set_neighbour(NodeId node, bool neighbour);
  void assume_busy(NodeId node);  // Until it says otherwise.

  void clear();
  [[nodiscard]] std::vector<Passport> worth_remembering() const;  // To find the pool again after a restart.
  [[nodiscard]] Hint hint_of(const Peer& peer) const;

  // Each rises when a peer comes, goes, or changes its profile or its standing. Beyond that, the first rises
  // when one is heard to have work to give, and the second when one is heard to have room.
  [[nodiscard]] std::uint64_t news_of_work() const { return changes_ + work_news_; }
  [[nodiscard]] std::uint64_t news_of_room() const { return changes_ + room_news_; }

  // Those whose load changed last, in no order. Some may have gone, or be listed twice.
  [[nodiscard]] std::span<const NodeId> lately_changed() const { return lately_changed_; }

  // What has changed since each was last taken.
  std::vector<MemberPtr> take_arrivals() { return std::exchange(arrivals_, {}); }
  bool take_moved() { return std::exchange(moved_, false); }
  bool take_stirred() { return std::exchange(stirred_, false); }

 private:
  [[nodiscard]] Peer* edit(NodeId node);
  Peer& insert(Peer peer);
  Peer& revive(NodeId node);
  Peer remove(NodeId node);
  void make_room();
  void study_profile(Peer& peer) const;
  void set_load(Peer& peer, std::uint64_t load_number, const Load& load);

  Context& context_;
  std::uint64_t changes_ = 0;
  std::uint64_t work_news_ = 0;
  std::uint64_t room_news_ = 0;
  std::vector<Peer> live_;
  Lookup<NodeId, std::uint32_t> index_;
  boost::container::flat_map<NodeId, Gone> gone_;
  std::vector<NodeId> lately_changed_;
  std::size_t load_changes_ = 0;
  std::vector<MemberPtr> arrivals_;  // New nodes and new profiles.
  bool moved_ = false;               // A known node has other addresses.
  bool stirred_ = false;             // Somebody became idle, busy or overloaded.
};

// Whether two loads differ in a way that makes anybody act differently.
bool differs_in_kind(const Load& one, const Load& other);

}  // namespace potluck
