// This node's copy of one job's hard state. Whatever changes it here is written to the store too.
#pragma once

#include <functional>
#include <map>

#include "node/core/office.hpp"

namespace potluck {

class Ledger {
 public:
  // Since they were last taken.
  struct Changes {
    TaskSet tasks;
    std::vector<Result> results;
    std::size_t weight = 0;
    bool complete = true;  // Otherwise the results are to be read from the store.
  };

  // Without a job and its origin, it is a tombstone.
  Ledger(Office& office, JobPtr job, MemberPtr origin, StoredLedger stored);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  // Call before it leaves memory.
  void put_away() { office_.files.release(id()); }

  [[nodiscard]] JobId id() const { return summary_.standing.job; }
  [[nodiscard]] const JobPtr& job() const { return job_; }
  [[nodiscard]] const MemberPtr& origin() const { return origin_; }
  [[nodiscard]] const LedgerSummary& summary() const { return summary_; }
  [[nodiscard]] const Standing& standing() const { return summary_.standing; }
  [[nodiscard]] const Editions& editions() const { return summary_.editions; }
  [[nodiscard]] const TaskSet& done() const { return done_; }
  [[nodiscard]] const TaskSet& failed() const { return failed_; }  // The lost included.
  [[nodiscard]] const TaskSet& lost() const { return lost_; }
  [[nodiscard]] const std::map<Task, Note>& notes() const { return notes_; }
  [[nodiscard]] const TaskSet& accused() const { return accused_; }  // Noted tasks under which a node has died.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }     // Rises with each change.

  [[nodiscard]] TaskSet every_task() const { return TaskSet::first(summary_.status.tasks); }
  [[nodiscard]] TaskSet noted() const;
  [[nodiscard]] Note note_of(Task task) const;
  [[nodiscard]] const Tally* tally_of(NodeId node) const;
  [[nodiscard]] bool lacks(Task task) const;
  [[nodiscard]] bool is_improved_by(const Result& result) const;
  [[nodiscard]] JobStatus status() const;
  [[nodiscard]] Roster roster(Part part, bool with_passports = true) const;

  // In place of any that the task has. One that a `retry` has made void is passed over.
  void enter(Result result);
  void absorb(const Note& note);

  // A removal or a retry in it takes effect here too.
  void adopt(Standing standing, bool whole);
  void amend(const std::function<void(Standing&)>& change);
  void meet(std::span<const Passport> keepers);

  // For what is this node's own business, or not worth a write of its own.
  LedgerSummary& edit() { return summary_; }
  void save();

  // Copies of results are kept for `take_changes` only while `with_results` is set.
  Changes take_changes(bool with_results);

  // The results and notes of the first of `tasks`, and the tasks that there was no room for.
  void read_page(TaskSet tasks, const std::function<void(Page, TaskSet rest)>& deliver);

  [[nodiscard]] bool is_being_read() const { return reads_ > 0; }

  // Brings in the files that a peer's page names. Gives nothing if a result's cannot be had, and leaves out
  // checkpoints that cannot.
  void gather(NodeId from, Page page, std::function<void(std::optional<Page>)> deliver);

 private:
  [[nodiscard]] bool is_void(const Stamp& stamp) const;
  void count(const Result& result);
  void index();
  void keep(Note note);
  void note_change(Task task, std::size_t weight);
  void drop_note(Task task);
  void drop_failures();
  void drop_all();
  void release_when_durable(const std::optional<Checkpoint>& checkpoint);

  Office& office_;
  JobPtr job_;
  MemberPtr origin_;
  LedgerSummary summary_;
  TaskSet done_;
  TaskSet failed_;
  TaskSet lost_;
  std::map<Task, Note> notes_;
  TaskSet accused_;
  std::vector<MemberPtr> keepers_;
  std::uint64_t serial_ = 1;
  Changes changes_;
  std::uint32_t reads_ = 0;
  bool copies_results_ = false;
  Lifetime lifetime_;
};

// The standing that a copy can answer for: a job is not over by a ledger that may lack some of its results.
Standing claim_of(const LedgerSummary& summary);

}  // namespace potluck
