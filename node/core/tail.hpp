// In a job's tail, gives nodes that have nothing to do a copy of a task that they are likely to finish first.
// It goes by the mean time that each node has taken for the job's tasks.
#pragma once

#include "node/core/claims.hpp"
#include "node/core/ledger.hpp"

namespace potluck {

class Tail {
 public:
  struct Copy {
    NodeId to;
    Task task{};
    std::optional<NodeId> instead_of;  // The slowest of those that run it already, if there are two.
  };

  Tail(Office& office, const Ledger& ledger, const Claims& claims)
      : office_(office), ledger_(ledger), claims_(claims) {}

  void set_spare(NodeId node, std::uint32_t slots);
  std::vector<Copy> review();

 private:
  struct Straggler {
    Task task{};
    Duration left = Duration::max();  // For the copy that is likely to end first.
    bool overdue = false;             // That one has taken longer than its node's pace explains.
    NodeSet nodes;
    NodeId slowest;
    Duration slowest_left{};
  };

  [[nodiscard]] std::optional<Duration> pace_of(NodeId node) const;
  [[nodiscard]] std::vector<Straggler> find_stragglers() const;

  Office& office_;
  const Ledger& ledger_;
  const Claims& claims_;
  std::map<NodeId, std::uint32_t> spare_;
  std::map<Task, std::uint32_t> copies_;  // Made so far.
  Instant not_before_{};
  std::optional<Instant> again_;
};

}  // namespace potluck
