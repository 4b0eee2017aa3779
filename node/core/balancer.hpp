// Carries out the policy's moves, and answers the moves of other nodes, whatever their policies are.
#pragma once

#include <map>
#include <memory>

#include "balancing/policy.hpp"
#include "node/core/courier.hpp"
#include "node/core/reservations.hpp"
#include "node/core/slots.hpp"

namespace potluck {

class Balancer {
 public:
  Balancer(Context& context, View& view, Links& links, LocalQueue& queue, Slots& slots, Courier& courier,
           Reservations& reservations, balancing::Policy& policy)
      : context_(context),
        view_(view),
        links_(links),
        queue_(queue),
        slots_(slots),
        courier_(courier),
        reservations_(reservations),
        policy_(policy) {}

  // One pass of the policy, unless nothing has happened that it could act on.
  void decide(const Load& load);

  void on_arrival(JobId job, std::uint32_t count) { informed_policy().on_arrival(job, count); }
  void on_request_lapsed(NodeId victim) { informed_policy().on_request_lapsed(victim); }

  // Gives each free slot to whoever is next in line, and wakes thieves if tasks are left over.
  void fill_slots();

  void on_batch(NodeId peer, const Batch& batch);
  void on_steal(const MemberPtr& thief, const StealRequest& request);
  void on_reservation(const Place& place);
  void on_claim(NodeId site, const Claim& claim);
  void on_no_work(NodeId peer, const NoWork& refusal);
  void on_peer_down(NodeId peer);

 private:
  // A question to which the answer is a Batch or NoWork.
  struct Asked {
    NodeId peer;
    std::optional<balancing::Outcome::Kind> kind;  // None for a claim, which keeps a slot.
  };

  balancing::Policy& informed_policy() {
    news_ = true;
    return policy_;
  }
  void offer_stranded(balancing::Decision& decision);
  void carry_out(const balancing::Offer& offer);
  void carry_out(const balancing::Steal& steal);
  void carry_out(const balancing::Reserve& reserve);
  void carry_out(const balancing::Copy& copy);
  RequestId ask(const Asked& asked);
  std::optional<Asked> take_question(RequestId id, NodeId peer);
  void conclude(const Asked& asked, bool moved);
  TaskSet take(Holding& holding, std::uint32_t count);
  [[nodiscard]] Holding* find_loot(const Member& thief, std::uint32_t threshold) const;

  Context& context_;
  View& view_;
  Links& links_;
  LocalQueue& queue_;
  Slots& slots_;
  Courier& courier_;
  Reservations& reservations_;
  balancing::Policy& policy_;
  bool news_ = true;  // Beyond what the next four show.
  Load load_;
  std::uint64_t work_news_ = 0;
  std::uint64_t room_news_ = 0;
  std::vector<balancing::Backlog> backlog_;
  std::map<RequestId, Asked> asked_;
  std::map<NodeId, MemberPtr> standing_;    // Thieves to wake.
  std::map<NodeId, Instant> resting_from_;  // Until then: nodes whose tasks this one has just declined.
  std::optional<Instant> revisit_at_;
};

}  // namespace potluck
