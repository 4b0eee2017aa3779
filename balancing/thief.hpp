#pragma once

#include "balancing/policy.hpp"

namespace potluck::balancing {

// While a slot is spare, asks one random peer after another, with one request outstanding.
//
// The papers' thieves never rest. This one does the same for a run of refusals, and then pauses ever
// longer, up to `retry`, so that an idle pool does not spin. With a `retry` of 0 it gives up instead,
// until it has had work again.
class Thief {
 public:
  explicit Thief(Duration retry) : retry_(retry) {}

  // The peer to ask now, if any.
  template <class Predicate>
  std::optional<NodeId> next(const Situation& situation, Decision& decision, Predicate wanted) {
    if (!ready(situation, decision)) return std::nullopt;
    if (const Peer* peer = pick_peer(situation, wanted)) asked_ = peer->id;
    return asked_;
  }

  void on_outcome(const Outcome& outcome);

 private:
  bool ready(const Situation& situation, Decision& decision);

  Duration retry_;
  std::optional<NodeId> asked_;
  std::uint32_t refusals_ = 0;
  std::optional<Instant> resume_at_;
};

}  // namespace potluck::balancing
