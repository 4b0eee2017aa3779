// Workqueue with replication (Silva, Cirne and Brasileiro, 2003). Idle nodes take unstarted tasks, here
// by random stealing. Once a job has none left they copy its running tasks, up to `copies` of each.

#include "balancing/policies.hpp"
#include "balancing/thief.hpp"

namespace potluck::balancing {
namespace {

class WorkQueueWithReplication final : public Policy {
 public:
  explicit WorkQueueWithReplication(Parameters& parameters)
      : copies_(parameters.number("copies", 2, 2)),
        stealing_(make_random_stealing(parameters)),
        copier_(parameters.duration("retry", 1s)) {}

  void on_outcome(const Outcome& outcome) override {
    stealing_->on_outcome(outcome);
    if (outcome.kind == Outcome::Kind::copy) {
      copier_.on_outcome(outcome);
      asking_self_ = asking_self_ && outcome.peer != self_;
    }
    // A copy is worth asking for only after a steal has failed.
    refused_ = outcome.kind == Outcome::Kind::steal && !outcome.moved;
  }

  void decide(const Situation& situation, Decision& decision) override {
    stealing_->decide(situation, decision);
    if (!std::exchange(refused_, false)) return;
    self_ = situation.self.id;
    if (situation.load.leading > 0 && situation.load.spare > 0 && !std::exchange(asking_self_, true)) {
      decision.moves.emplace_back(Copy{self_, copies_});
    }
    if (const auto lead = copier_.next(situation, decision, [](const Peer& peer) { return peer.load.leading > 0; })) {
      decision.moves.emplace_back(Copy{*lead, copies_});
    }
  }

 private:
  std::uint32_t copies_;
  PolicyPtr stealing_;
  Thief copier_;
  NodeId self_;
  bool refused_ = false;
  bool asking_self_ = false;
};

}  // namespace

PolicyPtr make_work_queue_with_replication(Parameters& parameters) {
  return std::make_unique<WorkQueueWithReplication>(parameters);
}

}  // namespace potluck::balancing
