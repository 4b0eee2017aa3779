// K-distributed scheduling (Subramani, Kettimuthu, Srinivasan and Sadayappan, 2002). Each task is queued
// at `k` sites, the least loaded or random ones. The first that can start it gets it; the rest drop it.

#include <algorithm>

#include "balancing/policies.hpp"

namespace potluck::balancing {
namespace {

// A large job is reserved a part at a time, which is still enough to keep every site's queue filled.
constexpr std::uint32_t reserved_per_slot = 4;

class KSite final : public Policy {
 public:
  explicit KSite(Parameters& parameters)
      : k_(parameters.number("k", 2, 1)),
        least_loaded_(parameters.choice("choose", {"least-loaded", "random"}) == "least-loaded") {}

  void decide(const Situation& situation, Decision& decision) override {
    for (const Backlog& backlog : situation.backlog) {
      if (backlog.queued > 0) reserve(situation, backlog, decision);
    }
  }

 private:
  struct Site {
    const Member* member = nullptr;
    std::uint64_t present = 0;
  };

  void reserve(const Situation& situation, const Backlog& backlog, Decision& decision) const {
    std::vector<Site> sites;
    for (const Peer& peer : situation.peers) {
      if (can_run(*peer.member, backlog.job->spec)) {
        sites.push_back({peer.member.get(), tasks_present(*peer.member, peer.load)});
      }
    }
    if (sites.empty()) return;
    // The tasks being placed are no part of this node's own load.
    if (backlog.runnable) sites.push_back({&situation.self, situation.load.running + situation.load.promised});
    std::uint64_t window = 0;
    for (const Site& site : sites) window += std::uint64_t{reserved_per_slot} * site.member->profile.slots;

    for (std::uint32_t placed = 0; placed < backlog.queued && backlog.reserved + placed < window; ++placed) {
      situation.random.keep_sample(sites, sites.size());
      if (least_loaded_) {
        std::ranges::stable_sort(sites, [](const Site& one, const Site& other) {
          return one.present * other.member->profile.slots < other.present * one.member->profile.slots;
        });
      }
      Reserve move{backlog.job->id()};
      for (Site& site : std::span(sites).first(std::min<std::size_t>(k_, sites.size()))) {
        move.sites.push_back(site.member->id);
        ++site.present;
      }
      decision.moves.emplace_back(std::move(move));
    }
  }

  std::uint32_t k_;
  bool least_loaded_;
};

}  // namespace

PolicyPtr make_k_site(Parameters& parameters) { return std::make_unique<KSite>(parameters); }

}  // namespace potluck::balancing
