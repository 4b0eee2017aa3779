// A policy reads the local queue and the view, and returns moves. The core carries them out.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "protocol/job.hpp"
#include "protocol/random.hpp"

namespace potluck::balancing {

// Hands tasks to a peer, which declines if it has `threshold` tasks per slot already.
struct Offer {
  NodeId to;
  JobId job{};
  std::uint32_t count = 1;
  std::uint32_t threshold = 1;
};

// Asks for up to half of what waits at the victim and fits this node.
struct Steal {
  NodeId victim;
  std::uint32_t at_most = UINT32_MAX;
  std::uint32_t threshold = 0;  // The victim must have more than this many tasks per slot.
  bool standing = false;        // A victim with nothing to give says when it has something.
};

// Queues one task at several sites, which may include this node. The first with a free slot gets it.
struct Reserve {
  JobId job{};
  std::vector<NodeId> sites;
  bool widen = false;  // Instead, adds the sites to the job's tasks that are reserved already.
};

// Asks a lead for a copy of a task that is running elsewhere. The first to finish wins.
struct Copy {
  NodeId lead;
  std::uint32_t copies = 2;  // The most that may run at once, the original included.
};

using Move = std::variant<Offer, Steal, Reserve, Copy>;

// A job with tasks waiting on this node.
struct Backlog {
  const Job* job = nullptr;
  std::uint32_t queued = 0;
  std::uint32_t reserved = 0;
  bool runnable = false;  // On this node.
  Instant since{};        // When tasks of it last arrived.

  [[nodiscard]] std::uint32_t waiting() const { return queued + reserved; }
  friend bool operator==(const Backlog&, const Backlog&) = default;
};

struct Situation {
  Instant now;
  const Member& self;
  Load load;
  std::span<const Backlog> backlog;  // Oldest first.
  std::span<const Peer> peers;
  Random& random;
};

struct Decision {
  std::vector<Move> moves;
  std::optional<Instant> again;  // Decide again then, even if nothing has happened.

  void revisit_at(Instant when) { again = std::min(again.value_or(when), when); }
};

// Every Offer, Steal and Copy ends in exactly one of these, also if the peer dies or is too slow.
struct Outcome {
  enum class Kind : std::uint8_t { offer, steal, copy };
  Kind kind{};
  NodeId peer;
  bool moved = false;
};

class Policy {
 public:
  virtual ~Policy() = default;

  // Called, before free slots take from the queue, when the load or the backlog has changed, after any of the
  // calls below, and at the time that it asked for. Also, with a slot spare, on news of a peer that may have
  // work; and with a backlog, on news of one that may have room.
  virtual void decide(const Situation& situation, Decision& decision) = 0;

  // Tasks have entered the pool here: newly submitted, or taken back from a lost node.
  virtual void on_arrival(JobId /*job*/, std::uint32_t /*count*/) {}
  virtual void on_outcome(const Outcome& /*outcome*/) {}

  // A standing request at this peer is gone: the peer has work now, or the link closed.
  virtual void on_request_lapsed(NodeId /*victim*/) {}

  // If not, the node gives no work away and takes none, whatever other nodes' policies ask.
  [[nodiscard]] virtual bool shares() const { return true; }

  // Whether slots that have nothing to do may be given copies of tasks that are slow to end elsewhere.
  [[nodiscard]] virtual bool takes_tail_copies() const { return false; }

  // Tasks that cannot start on this node, and have not moved for this long, are offered to peers at random.
  [[nodiscard]] virtual Duration patience_with_stranded() const { return 30s; }
};

// Up to `count` distinct peers that satisfy `wanted`, in random order.
template <class Predicate>
std::vector<const Peer*> sample_peers(const Situation& situation, std::size_t count, Predicate wanted) {
  std::vector<const Peer*> found;
  for (const Peer& peer : situation.peers) {
    if (wanted(peer)) found.push_back(&peer);
  }
  situation.random.keep_sample(found, count);
  return found;
}

template <class Predicate>
const Peer* pick_peer(const Situation& situation, Predicate wanted) {
  const auto found = sample_peers(situation, 1, wanted);
  return found.empty() ? nullptr : found.front();
}

}  // namespace potluck::balancing
