// Tasks that wait here while they are queued at several sites. A site starts one only after claiming it,
// so it runs once.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "balancing/policy.hpp"
#include "node/core/local_queue.hpp"

namespace potluck {

class Reservations {
 public:
  struct Reserved {
    JobId job{};
    Task task{};
    std::set<NodeId> sites;
  };

  Reservations(Context& context, Links& links, LocalQueue& queue) : context_(context), links_(links), queue_(queue) {}

  void reserve(Holding& holding, const balancing::Reserve& move);

  // Ends the reservation in favour of one site. The task is then held, but in no queue.
  std::optional<Reserved> grant(RequestId reservation, NodeId site);

  // Puts up to `count` of the job's reserved tasks back into the queue.
  void recall(Holding& holding, std::uint32_t count);

  // Ends the reservations of tasks that are no longer held.
  void withdraw_needless(Holding& holding);

  void on_peer_down(NodeId site);

 private:
  void add_sites(RequestId id, Reserved& reserved, const std::vector<NodeId>& sites);
  void remove_site(NodeId site, RequestId reservation);
  Reserved end(RequestId id, std::optional<NodeId> winner);
  [[nodiscard]] std::vector<RequestId> of_job(const Holding& holding) const;

  Context& context_;
  Links& links_;
  LocalQueue& queue_;
  std::map<RequestId, Reserved> reserved_;
};

}  // namespace potluck
