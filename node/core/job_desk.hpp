// Answers requests about the jobs that this node keeps, whether they come from a client here or are
// forwarded by another member. No result or decision is told of before it is safe.
#pragma once

#include <functional>
#include <map>

#include "node/core/keeper.hpp"

namespace potluck {

using Respond = std::function<void(Reply::Body)>;

// The job that a request is about, if it is one for `JobDesk::serve`.
std::optional<JobId> job_of(const Request& request);

class JobDesk {
 public:
  JobDesk(Office& office, Keeper& keeper, std::uint32_t keepers)
      : office_(office), keeper_(keeper), keepers_(keepers) {}

  void submit(JobSpec spec, Respond respond);
  void list(const SelectJobs& which, std::function<void(std::vector<Sighting>)> deliver);

  // If this node is not the one to ask, the refusal is a passing one, and names those that may be.
  void serve(JobId job, Request::Body request, Respond respond);

  // Answers the followers of these jobs for whom there is news.
  void settle(const std::set<JobId>& touched);

 private:
  struct Waiting {
    request::Follow request;
    Respond respond;
  };
  using Key = std::pair<JobId, RequestId>;

  void serve(Custody& custody, Request::Body& request, const Respond& respond);
  void change(Custody& custody, const Request::Body& request, const Respond& respond);
  void follow(const Custody& custody, request::Follow request, const Respond& respond);
  void answer(const Custody& custody, const request::Follow& request, const Respond& respond);
  void ask_again(Waiting waiting);

  Office& office_;
  Keeper& keeper_;
  std::uint32_t keepers_;
  std::map<Key, Waiting> waiting_;
};

}  // namespace potluck
