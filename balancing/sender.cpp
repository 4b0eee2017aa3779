// Sender-initiated threshold probing (Eager, Lazowska and Zahorjan, 1986). A task that arrives to find
// `threshold` tasks per slot is offered to up to `probes` random nodes in turn. It moves at most once.

#include <algorithm>
#include <deque>

#include "balancing/policies.hpp"

namespace potluck::balancing {
namespace {

class Sender final : public Policy {
 public:
  explicit Sender(Parameters& parameters)
      : threshold_(parameters.number("threshold", 1, 1)),
        probes_(parameters.number("probes", 3, 1)),
        pause_(std::max<Duration>(parameters.duration("pause", 100ms), 1ms)) {}

  void on_arrival(JobId job, std::uint32_t count) override { arrivals_.push_back({job, count}); }

  void on_outcome(const Outcome& outcome) override {
    if (outcome.kind != Outcome::Kind::offer) return;
    waiting_ = false;
    if (!outcome.moved) return;
    probed_.clear();
    if (--arrivals_.front().undecided == 0) arrivals_.pop_front();
  }

  void decide(const Situation& situation, Decision& decision) override {
    for (std::size_t turns = arrivals_.size(); turns > 0 && !waiting_; --turns) {
      if (consider(situation, arrivals_.front(), decision)) return;
      probed_.clear();
      if (arrivals_.front().undecided > 0) arrivals_.push_back(arrivals_.front());
      arrivals_.pop_front();
    }
  }

 private:
  struct Arrival {
    JobId job;
    std::uint32_t undecided;
    Instant not_before{};
  };

  // True if an offer went out.
  bool consider(const Situation& situation, Arrival& arrival, Decision& decision) {
    const auto backlog =
        std::ranges::find(situation.backlog, arrival.job, [](const Backlog& each) { return each.job->id(); });
    const bool crowded =
        tasks_present(situation.self, situation.load) > std::uint64_t{threshold_} * situation.self.profile.slots;
    if (backlog == situation.backlog.end() || (backlog->runnable && !crowded)) {
      arrival.undecided = 0;
      return false;
    }
    arrival.undecided = std::min(arrival.undecided, backlog->queued);
    if (situation.now >= arrival.not_before && arrival.undecided > 0) {
      const Peer* peer = probed_.size() == probes_ ? nullptr : pick_peer(situation, [&](const Peer& each) {
        return can_run(*each.member, backlog->job->spec) && std::ranges::find(probed_, each.id) == probed_.end();
      });
      if (peer != nullptr) {
        probed_.push_back(peer->id);
        decision.moves.emplace_back(Offer{peer->id, arrival.job, 1, threshold_});
        return waiting_ = true;
      }
      // A lone task stays, unless it cannot run here. While its job has more, the search begins again after
      // a pause; otherwise they would all spend their probes while the pool is full of the first few.
      if (backlog->runnable && arrival.undecided == 1) arrival.undecided = 0;
      arrival.not_before = situation.now + pause_;
    }
    if (arrival.undecided > 0) decision.revisit_at(arrival.not_before);
    return false;
  }

  std::uint32_t threshold_;
  std::uint32_t probes_;
  Duration pause_;
  std::deque<Arrival> arrivals_;
  std::vector<NodeId> probed_;  // For the first arrival's current task.
  bool waiting_ = false;
};

}  // namespace

PolicyPtr make_sender(Parameters& parameters) { return std::make_unique<Sender>(parameters); }

}  // namespace potluck::balancing
