// A lead's judgement of what holders bring: which results and checkpoints enter the ledger, which failures spend
// a retry, and which tasks may start. Holders hear of it once it is safe.
#pragma once

#include "node/core/probation.hpp"
#include "node/core/replicas.hpp"

namespace potluck {

inline constexpr Duration longest_fetching_pause = 64s;  // After this node could not store a result's files.

class Registrar {
 public:
  Registrar(Office& office, Ledger& ledger, Replicas& replicas, Claims& claims)
      : office_(office), ledger_(ledger), replicas_(replicas), claims_(claims) {}

  [[nodiscard]] Probation& probation() { return probation_; }
  [[nodiscard]] const Probation& probation() const { return probation_; }

  [[nodiscard]] bool awaits_files() const { return !arriving_.empty(); }

  // Takes the results and checkpoints out of it.
  void on_report(const Member& holder, Report& report);
  void grant_permits(NodeId holder, const std::vector<Permit>& wanted);
  void on_peer_down(NodeId holder);

  // More than one node may hold these, so each is told when one has a result.
  void contest(const TaskSet& tasks) { contested_ += tasks; }

  // Ends a task that has no result of its own.
  void write_off(const Note& note, Ending ending, std::string problem);

  // What the holder will be told next.
  Ack& ack_for(NodeId holder) { return owed_[holder].ack; }

  // The first gives the trials that are to be run.
  std::vector<Probation::Trial> review_failures();
  void acknowledge();

 private:
  struct Owed {
    Ack ack;
    TaskSet claimed;
  };

  [[nodiscard]] bool is_wanted(const Result& result) const;
  void consider(Result result);
  void judge(Result failure);
  void spend(const Result& failure, Setback::Cause cause);
  void collect(Result result);
  void fetch_files(const Result& result, Duration pause);
  void accept(Result result);
  void keep_checkpoints(NodeId holder, std::vector<Note> notes);
  [[nodiscard]] bool runs_young_suspect(NodeId holder) const;

  Office& office_;
  Ledger& ledger_;
  Replicas& replicas_;
  Claims& claims_;
  Probation probation_{office_, ledger_, claims_};
  Reign reign_{office_.context.random.next()};
  std::set<std::pair<Task, NodeId>> arriving_;  // Results whose files are being fetched.
  TaskSet contested_;
  TaskSet settled_;  // Those of them that have got a result since holders were last told.
  std::map<NodeId, std::vector<Permit>> kept_waiting_;
  std::map<NodeId, Owed> owed_;
  Lifetime lifetime_;
};

}  // namespace potluck
