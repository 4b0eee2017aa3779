// The books of one unfinished job.
#pragma once

#include <map>
#include <set>

#include "node/core/claims.hpp"
#include "protocol/records.hpp"

namespace potluck {

struct Ledger {
  Ledger(JobPtr its_job, LedgerSummary stored) : job(std::move(its_job)), summary(std::move(stored)) {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  JobPtr job;
  LedgerSummary summary;

  // Soft state.
  Claims claims{summary.done};
  std::map<Task, Attempt> repeats;             // The latest attempt given out, where it is not the first.
  TaskSet contested;                           // May be held by more than one node.
  std::set<std::pair<Task, NodeId>> arriving;  // Results whose files are being fetched.
  std::set<NodeId> involved;                   // To be told when the job is over.
  std::set<NodeId> watched;
  std::optional<Instant> expiry_at;
  bool summary_is_due = false;
  LiveOutput live;

  [[nodiscard]] JobId id() const { return job->id(); }
  [[nodiscard]] bool over() const { return summary.status.over(); }
  [[nodiscard]] bool lacks(Task task) const;

  // Enters the one result of a task that lacks one.
  void count(const Result& result);
  [[nodiscard]] JobStatus measured_status() const;
  Attempt next_attempt(Task task);

  // Keeps the output of one attempt, from its start and without gaps. True if it has grown.
  bool append_live(const LiveOutput& output);

  // What a reader that has `seen` some of it lacks.
  [[nodiscard]] LiveOutput live_after(const LiveOutput& seen) const;
};

}  // namespace potluck
