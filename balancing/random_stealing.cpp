// Random stealing (van Nieuwpoort, Kielmann and Bal, 2001). An idle node asks a uniformly random peer,
// near or far, and waits for the answer.

#include "balancing/policies.hpp"
#include "balancing/thief.hpp"

namespace potluck::balancing {
namespace {

class RandomStealing final : public Policy {
 public:
  explicit RandomStealing(Parameters& parameters) : thief_(parameters.duration("retry", 1s)) {}

  void on_outcome(const Outcome& outcome) override {
    if (outcome.kind == Outcome::Kind::steal) thief_.on_outcome(outcome);
  }

  void decide(const Situation& situation, Decision& decision) override {
    if (const auto victim = thief_.next(situation, decision, [](const Peer& /*peer*/) { return true; })) {
      decision.moves.emplace_back(Steal{*victim});
    }
  }

 private:
  Thief thief_;
};

}  // namespace

PolicyPtr make_random_stealing(Parameters& parameters) { return std::make_unique<RandomStealing>(parameters); }

}  // namespace potluck::balancing
