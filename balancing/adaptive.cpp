// The default. Work that cannot start here is shared out among peers believed idle. An idle node steals
// half, near first, and leaves a standing request wherever it finds nothing, so an idle pool is silent
// yet wakes at once. A small job that finds nobody idle is reserved at sampled sites. In a job's tail,
// idle nodes take copies of tasks that are slow to end.

#include <boost/container/flat_set.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "balancing/policies.hpp"

namespace potluck::balancing {
namespace {

constexpr std::size_t fan_out = 16;  // Peers per round of offers. Beyond them, work spreads by stealing.
constexpr std::uint32_t small_job = 4;
constexpr std::size_t first_sites = 2;
constexpr std::size_t most_sites = 12;
constexpr Duration widening_interval = 250ms;
constexpr Duration least_steal_wait = 20ms;

class Adaptive final : public Policy {
 public:
  void on_arrival(JobId job, std::uint32_t /*count*/) override { jobs_[job].new_here = true; }

  void on_outcome(const Outcome& outcome) override {
    if (outcome.kind != Outcome::Kind::steal) return;
    if (outcome.moved) standing_.erase(outcome.peer);
    if (outcome.peer == asked_) steal_again_at_ = {};
  }

  void on_request_lapsed(NodeId victim) override { standing_.erase(victim); }

  [[nodiscard]] bool takes_tail_copies() const override { return true; }
  [[nodiscard]] Duration patience_with_stranded() const override { return 1s; }

  void decide(const Situation& situation, Decision& decision) override {
    ++round_;
    std::uint32_t surplus = situation.load.surplus;
    for (const Backlog& backlog : situation.backlog) surplus -= backlog.runnable ? 0 : backlog.waiting();
    std::set<NodeId> offered;
    // Newest first: free slots here are about to take the oldest.
    for (auto backlog = situation.backlog.rbegin(); backlog != situation.backlog.rend(); ++backlog) {
      JobState& state = jobs_[backlog->job->id()];
      state.round = round_;
      const std::uint32_t excess = backlog->runnable ? std::min(surplus, backlog->waiting()) : backlog->waiting();
      if (backlog->runnable) surplus -= excess;
      if (excess > 0) place(situation, *backlog, excess, state, offered, decision);
      state.new_here = false;
    }
    std::erase_if(jobs_, [this](const auto& entry) { return entry.second.round != round_; });
    if (situation.load.spare > 0) steal(situation, decision);
  }

 private:
  struct JobState {
    bool new_here = false;
    std::uint64_t round = 0;
    Instant offered_at{};
    Instant next_try{};
    std::vector<NodeId> sites;
  };

  static void place(const Situation& situation, const Backlog& backlog, std::uint32_t excess, JobState& state,
                    std::set<NodeId>& offered, Decision& decision) {
    const JobSpec& spec = backlog.job->spec;
    // Old beliefs serve only the node where the work entered. If every node that it passes work to
    // trusted them too, all would offer to the same few.
    const Instant news_since = state.new_here ? Instant::min() : std::max(backlog.since, state.offered_at);
    auto idle = sample_peers(situation, situation.peers.size(), [&](const Peer& peer) {
      return peer.load.spare > 0 && peer.heard_at > news_since && !offered.contains(peer.id) &&
             can_run(*peer.member, spec);
    });
    if (!idle.empty()) {
      std::ranges::stable_partition(idle, &Peer::near);
      idle.resize(std::min(idle.size(), fan_out));
      share_out(situation, backlog, excess, idle, offered, decision);
      state.offered_at = situation.now;
      return;
    }
    if (backlog.job->tasks <= small_job && spec.origin == situation.self.id) {
      reserve(situation, backlog, excess, state, decision);
    }
  }

  static void share_out(const Situation& situation, const Backlog& backlog, std::uint32_t excess,
                        const std::vector<const Peer*>& idle, std::set<NodeId>& offered, Decision& decision) {
    std::uint64_t slots = backlog.runnable ? situation.self.profile.slots : 0;
    for (const Peer* peer : idle) slots += peer->member->profile.slots;
    const std::uint64_t waiting = backlog.waiting();
    for (const Peer* peer : idle) {
      const std::uint64_t share = std::max<std::uint64_t>(
          waiting * peer->member->profile.slots / std::max<std::uint64_t>(slots, 1), peer->load.spare);
      const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(share, excess));
      if (count == 0) return;
      excess -= count;
      offered.insert(peer->id);
      // A peer that has found a few tasks by itself meanwhile should still take its share.
      const std::uint32_t threshold = std::max(1U, count / peer->member->profile.slots / 2);
      decision.moves.emplace_back(Offer{peer->id, backlog.job->id(), count, threshold});
    }
  }

  // Sites are sampled, not chosen by load: with stale gossip, everybody would choose the same ones.
  static void reserve(const Situation& situation, const Backlog& backlog, std::uint32_t excess, JobState& state,
                      Decision& decision) {
    const bool widen = backlog.queued == 0;
    if (!widen) state.sites.clear();
    if (state.sites.size() >= most_sites) return;
    if (widen && situation.now < state.next_try) {
      decision.revisit_at(state.next_try);
      return;
    }
    const std::size_t wanted = std::min(std::max(first_sites, state.sites.size()), most_sites - state.sites.size());
    Reserve move{.job = backlog.job->id(), .widen = widen};
    for (const Peer* peer : sample_peers(situation, wanted, [&](const Peer& each) {
           return can_run(*each.member, backlog.job->spec) &&
                  std::ranges::find(state.sites, each.id) == state.sites.end();
         })) {
      move.sites.push_back(peer->id);
    }
    if (move.sites.empty()) return;
    state.sites.insert(state.sites.end(), move.sites.begin(), move.sites.end());
    state.next_try = situation.now + widening_interval;
    decision.revisit_at(state.next_try);
    if (!widen && backlog.runnable) move.sites.push_back(situation.self.id);
    decision.moves.insert(decision.moves.end(), widen ? 1 : std::min(excess, backlog.queued), move);
  }

  void steal(const Situation& situation, Decision& decision) {
    if (situation.now < steal_again_at_) {
      decision.revisit_at(steal_again_at_);
      return;
    }
    const auto candidates = sample_peers(situation, situation.peers.size(), [this](const Peer& peer) {
      return (peer.load.surplus > 0 || peer.neighbour) && !standing_.contains(peer.id);
    });
    if (candidates.empty()) return;
    const Peer& victim = **std::ranges::max_element(candidates, {}, [](const Peer* peer) {
      return std::tuple(peer->load.surplus > 0, peer->near, peer->load.surplus);
    });
    asked_ = victim.id;
    standing_.insert(asked_);
    decision.moves.emplace_back(Steal{.victim = asked_, .standing = true});
    // One at a time, but a slow or far victim does not hold up the search.
    steal_again_at_ = situation.now + least_steal_wait;
    decision.revisit_at(steal_again_at_);
  }

  std::map<JobId, JobState> jobs_;
  std::uint64_t round_ = 0;
  boost::container::flat_set<NodeId> standing_;  // Asked, and will say when they have work.
  NodeId asked_;
  Instant steal_again_at_{};
};

}  // namespace

PolicyPtr make_adaptive(Parameters& /*parameters*/) { return std::make_unique<Adaptive>(); }

}  // namespace potluck::balancing
