// Receiver-initiated threshold probing (Eager, Lazowska and Zahorjan, 1986). When a departure leaves
// fewer than `threshold` tasks per slot, up to `probes` random nodes are asked in turn, and the first
// that has more than the threshold gives a task. With `retry=0` nothing else starts a search.

#include <algorithm>

#include "balancing/policies.hpp"

namespace potluck::balancing {
namespace {

class Receiver final : public Policy {
 public:
  explicit Receiver(Parameters& parameters)
      : threshold_(parameters.number("threshold", 1, 1)),
        probes_(parameters.number("probes", 3, 1)),
        retry_(parameters.duration("retry", 1s)) {}

  void on_outcome(const Outcome& outcome) override {
    if (outcome.kind != Outcome::Kind::steal) return;
    waiting_ = false;
    if (outcome.moved) probed_.clear();  // Go on if there is still room.
  }

  void decide(const Situation& situation, Decision& decision) override {
    const std::uint64_t present = tasks_present(situation.self, situation.load);
    const bool departure = present < std::exchange(last_present_, present);
    const std::uint64_t wanted = std::uint64_t{threshold_} * situation.self.profile.slots;
    if (waiting_) return;
    if (present >= wanted) {
      searching_ = false;
      return;
    }
    if (!searching_ && (departure || (retry_ > 0s && situation.now >= retry_at_))) {
      searching_ = true;
      probed_.clear();
    }
    if (searching_) probe(situation, static_cast<std::uint32_t>(wanted - present), decision);
    if (!searching_ && retry_ > 0s) decision.revisit_at(retry_at_);
  }

 private:
  void probe(const Situation& situation, std::uint32_t room, Decision& decision) {
    const Peer* victim = probed_.size() == probes_ ? nullptr : pick_peer(situation, [this](const Peer& peer) {
      return std::ranges::find(probed_, peer.id) == probed_.end();
    });
    searching_ = waiting_ = victim != nullptr;
    if (victim == nullptr) {
      retry_at_ = situation.now + retry_;
      return;
    }
    probed_.push_back(victim->id);
    decision.moves.emplace_back(Steal{.victim = victim->id, .at_most = room, .threshold = threshold_});
  }

  std::uint32_t threshold_;
  std::uint32_t probes_;
  Duration retry_;
  std::uint64_t last_present_ = 0;
  std::vector<NodeId> probed_;
  bool searching_ = false;
  bool waiting_ = false;
  Instant retry_at_{};
};

}  // namespace

PolicyPtr make_receiver(Parameters& parameters) { return std::make_unique<Receiver>(parameters); }

}  // namespace potluck::balancing
