// Cluster-aware random stealing (van Nieuwpoort, Kielmann and Bal, 2001). An idle node keeps one request
// outstanding to another cluster, and goes on stealing in its own while it waits.

#include "balancing/policies.hpp"
#include "balancing/thief.hpp"

namespace potluck::balancing {
namespace {

class ClusterAwareStealing final : public Policy {
 public:
  explicit ClusterAwareStealing(Duration retry) : near_(retry), far_(retry) {}

  void on_outcome(const Outcome& outcome) override {
    near_.on_outcome(outcome);
    far_.on_outcome(outcome);
  }

  void decide(const Situation& situation, Decision& decision) override {
    if (const auto victim = far_.next(situation, decision, [](const Peer& peer) { return !peer.near; })) {
      decision.moves.emplace_back(Steal{*victim});
    }
    if (const auto victim = near_.next(situation, decision, [](const Peer& peer) { return peer.near; })) {
      decision.moves.emplace_back(Steal{*victim});
    }
  }

 private:
  Thief near_;
  Thief far_;
};

}  // namespace

PolicyPtr make_cluster_aware_stealing(Parameters& parameters) {
  return std::make_unique<ClusterAwareStealing>(parameters.duration("retry", 1s));
}

}  // namespace potluck::balancing
