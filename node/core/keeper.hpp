// The ledgers that this node keeps. Those of unfinished jobs are in memory; the others are read from the store
// when somebody asks about them, and put away again.
#pragma once

#include <functional>
#include <map>

#include "node/core/archive.hpp"
#include "node/core/custody.hpp"
#include "node/core/lead_finder.hpp"

namespace potluck {

class Keeper {
 public:
  using Use = std::move_only_function<void(Custody*)>;

  Keeper(Office& office, LeadFinder& finder) : office_(office), finder_(finder) {}

  void recover(Recovered& recovered);
  Custody& submit(JobSpec spec);

  // Now, if it is in memory. Null if this node has no ledger of the job. Uses keep their order.
  void with(JobId job, Use use);
  [[nodiscard]] Custody* find(JobId job) const;
  [[nodiscard]] std::vector<Custody*> in_memory(const JobRange& range) const;

  [[nodiscard]] std::uint32_t leading() const { return static_cast<std::uint32_t>(led_.size()); }  // Unfinished jobs.
  [[nodiscard]] bool has_unfinished() const;

  void on_report(const MemberPtr& holder, Report report);
  void on_live(NodeId holder, Live live);
  void on_inquiry(NodeId peer, Inquiry inquiry);
  void on_roster(NodeId peer, const RosterPtr& roster);
  void on_appoint(const MemberPtr& from, Appoint appoint, bool has_inputs = false);
  void on_inventory(const Member& peer, Inventory inventory);
  void on_pull(NodeId peer, Pull pull);
  void on_pulled(NodeId peer, Pulled pulled);
  void on_entries(NodeId peer, Entries entries);
  void on_confirm(NodeId peer, const Confirm& confirm);
  bool grant_copy(const Member& asker, const CopyRequest& request);

  void on_peer_up(NodeId peer);
  void on_peer_down(const PeerDown& down);
  void on_view_grew();

  // Does what is due for every job that has been touched, and returns those.
  std::set<JobId> settle();

 private:
  struct Kept {
    std::unique_ptr<Custody> custody;
    Instant used_at{};
  };

  Custody* load(StoredLedger stored);
  Custody& keep(JobPtr job, MemberPtr origin, StoredLedger stored);
  Custody& begin(const Brief& brief, bool own);
  void on_first_appoint(const MemberPtr& from, Appoint appoint, bool has_inputs);
  [[nodiscard]] Replicas* replicas_of(JobId job);
  void say_none(NodeId peer, JobId job);
  void settle(JobId job);

  Office& office_;
  LeadFinder& finder_;
  std::map<JobId, Kept> kept_;
  std::set<JobId> led_;
  std::map<JobId, std::vector<Use>> loading_;
  Archive archive_{office_, [this](JobId job) { return kept_.contains(job) || loading_.contains(job); },
                   [this](JobId job) {
                     with(job, [](Custody* custody) {
                       if (custody != nullptr) custody->wake();
                     });
                   }};
};

}  // namespace potluck
