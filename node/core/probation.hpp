// Tells a task that fails from a node that fails whatever it takes. A failure on a node where nothing of the job
// has succeeded yet is held back, while the same attempt is tried on another node.
#pragma once

#include "node/core/claims.hpp"
#include "node/core/ledger.hpp"

namespace potluck {

inline constexpr Duration bar_length = 5min;

class Probation {
 public:
  struct Trial {
    NodeId witness;
    Repeat repeat;
  };

  struct Findings {
    std::vector<Result> upheld;      // The task's fault, or nobody can tell.
    std::vector<Result> overturned;  // The node's.
    std::vector<std::pair<NodeId, Bar>> bars;
    std::vector<Trial> trials;
  };

  Probation(Office& office, const Ledger& ledger, const Claims& claims)
      : office_(office), ledger_(ledger), claims_(claims) {}

  // True if it has taken the failure.
  bool hold(Result& failure);

  // A failure of the task has been counted.
  void on_counted(Task task);
  void on_peer_down(NodeId node);
  void clear() { records_.clear(); }

  [[nodiscard]] bool is_barred(NodeId node) const;
  Findings review();

 private:
  struct Record {
    std::map<Task, Result> held;
    Instant held_since{};
    std::uint32_t failures = 0;
    bool cannot_start = false;
    std::uint32_t refuted = 0;  // Of its failures, by other nodes.
    std::uint32_t confirmed = 0;
    std::uint32_t summonses = 0;  // Since the last trial that came to anything.
    bool barred = false;
    std::optional<Instant> convicted_until;

    [[nodiscard]] bool is_serious() const;
  };

  [[nodiscard]] bool is_proven(NodeId node) const;
  [[nodiscard]] bool is_under_suspicion(NodeId node) const;
  [[nodiscard]] std::optional<NodeId> find_witness() const;
  [[nodiscard]] bool fails_everywhere() const;
  void review(NodeId node, Record& record, Findings& findings);
  bool keep_on_trial(Record& record, Findings& findings);

  Office& office_;
  const Ledger& ledger_;
  const Claims& claims_;
  std::map<NodeId, Record> records_;
  bool hopeless_ = false;  // Enough nodes have failed, and none has succeeded.
};

}  // namespace potluck
