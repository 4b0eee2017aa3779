// This node's dealings with one job whose ledger it has: whether it leads, follows, seeks a lead or rests, and
// what makes it change from one to another.
#pragma once

#include "node/core/lead.hpp"
#include "node/core/seeker.hpp"

namespace potluck {

class Custody {
 public:
  Custody(Office& office, JobPtr job, MemberPtr origin, StoredLedger stored)
      : office_(office), ledger_(office, std::move(job), std::move(origin), std::move(stored)) {}

  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] Lead* lead() const { return lead_.get(); }
  [[nodiscard]] Part part() const;

  // The job is over, and this copy is known to be complete.
  [[nodiscard]] bool is_final() const;

  void lead_new_job();

  // If it rests: leads again, or looks for whoever does.
  void wake();

  // Only the origin can let tasks with effects start. If that is this node, it leads from now on.
  void claim_for_effects();

  void on_report(const MemberPtr& holder, Report report);
  void on_inquiry(NodeId peer, const Roster& theirs);
  void on_roster(NodeId peer, const Roster& theirs);
  void on_appoint(const MemberPtr& from, const Appoint& appoint);
  void on_entries(NodeId peer, Entries entries);
  void on_pull(NodeId peer, Pull pull);
  void on_peer_up(NodeId peer);
  void on_peer_down(const PeerDown& down);

  // Does what is due. True if there is nothing more to do for the job.
  bool settle();

 private:
  bool yield_to(const Roster& theirs);
  void doubt_lead(NodeId peer, Part its_part);
  [[nodiscard]] bool could_bridge() const;
  [[nodiscard]] bool must_bridge_ending() const;
  void step_down(const Roster& successor);
  void seek(std::optional<NodeId> gone = std::nullopt);
  void take_over();
  void on_survey(const Survey& survey);
  [[nodiscard]] bool is_finished() const;
  void set_closed(bool closed);

  Office& office_;
  Ledger ledger_;
  std::unique_ptr<Lead> lead_;  // At most one of the three is there.
  std::unique_ptr<Follower> follower_;
  std::unique_ptr<Seeker> seeker_;
  std::optional<Legacy> legacy_;
  std::set<NodeId> strays_;  // Nodes with copies that a lead here would have to call on.
  std::uint64_t highest_term_ = 0;
  Instant rests_since_ = office_.now();
};

}  // namespace potluck
