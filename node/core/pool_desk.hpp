// Answers requests that need the whole pool: who is in it, and which jobs there are.
#pragma once

#include <map>
#include <set>

#include "node/core/errands.hpp"

namespace potluck {

class PoolDesk {
 public:
  PoolDesk(Office& office, JobDesk& jobs, Errands& errands) : office_(office), jobs_(jobs), errands_(errands) {}

  [[nodiscard]] NodeStatus own_status();
  void answer_wave(const std::optional<JobRange>& jobs, Waves::Deliver deliver);

  void list_nodes(Respond respond);
  void find_jobs(const request::FindJobs& request, const Respond& respond);
  void fetch(ClientId client, NodeId source, const request::Fetch& request, Respond respond);
  void on_client_gone(ClientId client);

  // This node has lost its ledgers. Asks for them back, after `pause` and at ever longer intervals.
  void reclaim_jobs(Duration pause);
  [[nodiscard]] bool is_reclaiming() const { return reclaiming_; }

 private:
  void reclaim(const JobRange& range);
  void find_in_pool(const JobRange& range, std::vector<Sighting> own, Respond respond);
  [[nodiscard]] Survey digest(std::vector<Sighting> sightings);

  Office& office_;
  JobDesk& jobs_;
  Errands& errands_;
  std::map<ClientId, std::set<JobId>> borrowed_;  // Folders kept for a client.
  bool reclaiming_ = false;
};

}  // namespace potluck
