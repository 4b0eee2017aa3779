// Answers requests that need other nodes: who is in the pool, where a job is, and anything about a job
// that another member keeps.
#pragma once

#include <map>
#include <set>

#include "node/core/job_desk.hpp"
#include "overlay/waves.hpp"

namespace potluck {

class PoolDesk {
 public:
  PoolDesk(Context& context, View& view, Links& links, const Neighbours& neighbours, FileExchange& files,
           JobDesk& jobs);

  [[nodiscard]] Waves& waves() { return waves_; }
  [[nodiscard]] NodeStatus own_status();

  void list_nodes(Respond respond);
  void find_jobs(const request::FindJobs& request, Respond respond);

  // Describe, Follow and Cancel, at whichever node keeps the job.
  void ask_lead(Request request, Respond respond);
  void fetch(ClientId client, NodeId lead, const request::Fetch& request, Respond respond);

  void on_forward(NodeId peer, Forward forward);
  void on_answer(NodeId peer, Answer answer);
  void on_peer_down(NodeId peer);
  void on_client_gone(ClientId client);

 private:
  struct Forwarded {
    NodeId lead;
    Respond respond;
  };

  void answer_wave(const std::optional<JobRange>& jobs, Waves::Deliver deliver);
  [[nodiscard]] Refusal out_of_reach(NodeId lead);

  Context& context_;
  View& view_;
  Links& links_;
  FileExchange& files_;
  JobDesk& jobs_;
  Waves waves_;
  std::map<RequestId, Forwarded> forwarded_;
  std::map<ClientId, std::set<JobId>> borrowed_;  // Folders kept for a client.
};

}  // namespace potluck
