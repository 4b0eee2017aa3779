// The keeper that leads a job. It keeps the books and does not place work: it hears who holds what, and puts
// tasks that nobody claims into the local queue, from where policies move them.
#pragma once

#include "node/core/follower.hpp"
#include "node/core/live_buffer.hpp"
#include "node/core/local_queue.hpp"
#include "node/core/registrar.hpp"
#include "node/core/tail.hpp"

namespace potluck {

class Lead {
 public:
  enum class Accession : std::uint8_t {
    submission,
    takeover,   // Others may have results that this ledger lacks, and others may be at work.
    reopening,  // Of a job that was over under this same lead.
  };

  Lead(Office& office, Ledger& ledger, Accession accession, std::optional<Legacy> legacy = std::nullopt);

  [[nodiscard]] Replicas& replicas() { return replicas_; }
  [[nodiscard]] const Claims& claims() const { return claims_; }
  [[nodiscard]] const LiveBuffer& live() const { return live_; }
  [[nodiscard]] bool is_barred(NodeId node) const { return registrar_.probation().is_barred(node); }
  [[nodiscard]] bool at_rest() const {
    return open_ && retriers_.empty() && !registrar_.awaits_files() && replicas_.at_rest();
  }

  void on_report(const MemberPtr& holder, Report report);
  void on_live(NodeId holder, LiveOutput output);
  void on_peer_down(const PeerDown& down);
  bool grant_copy(const Member& asker, const CopyRequest& request);

  // Sends the roster. One that says that the job is over waits until that is safe.
  void tell(NodeId node);

  void cancel();
  void remove();
  void retry(Replicas::OnSafe on_safe);

  // Call before it is destroyed in favour of another lead.
  void resign(const Roster& successor);
  void settle();

 private:
  [[nodiscard]] bool over() const { return ledger_.standing().over; }
  Brief brief();
  void open();
  void welcome(const MemberPtr& holder, const Report& report);
  void note_hand_offs(Report& report);
  void lose(NodeId node, PeerDown::Cause cause);
  void requeue(TaskSet tasks);
  bool may_start_again(const Note& note);
  bool send_to_fresh_node(const Note& note);
  void send_copy(NodeId to, const Repeat& repeat, RequestId answers, std::uint32_t threshold);
  Repeat further_attempt(Task task);
  void tend_work();
  void end(Halt halt);
  void gather_failures();
  void reopen();
  [[nodiscard]] std::vector<Hint> partners_for(const Member& holder, const Report& report) const;

  Office& office_;
  Ledger& ledger_;
  Accession accession_;
  Replicas replicas_{office_, ledger_};
  Claims claims_{ledger_.done()};
  Registrar registrar_{office_, ledger_, replicas_, claims_};
  Tail tail_{office_, ledger_, claims_};
  LiveBuffer live_;

  bool began_over_ = over();
  bool open_ = false;  // To holders. Until the ledger is merged their reports wait.
  std::vector<std::pair<MemberPtr, Report>> deferred_;
  std::optional<Legacy> legacy_;  // Until its tasks are taken back.
  Instant opened_at_{};
  RosterPtr roster_;
  std::set<NodeId> involved_;  // To be told when the job is over.
  std::set<NodeId> heard_;     // On their present links.
  std::map<NodeId, Watch> watched_;
  TaskSet seen_;      // In the reports of holders that had another lead before.
  TaskSet requeued_;  // Taken back from holders that may yet turn up.
  TaskSet paused_;    // Are sitting out a pause before their next start.
  std::optional<Instant> summary_due_;

  std::vector<Replicas::OnSafe> retriers_;
  std::vector<Note> reopening_;
  TaskSet reopening_tasks_;
  Lifetime lifetime_;
};

}  // namespace potluck
