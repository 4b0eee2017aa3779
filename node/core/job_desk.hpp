// Answers requests about the jobs that this node keeps, whether they come from a client here or are
// forwarded by another member. No answer tells of anything that is not durable yet.
#pragma once

#include <functional>
#include <map>

#include "node/core/keeper.hpp"

namespace potluck {

using Respond = std::function<void(Reply::Body)>;

class JobDesk {
 public:
  JobDesk(Context& context, Journal& journal, Keeper& keeper) : context_(context), journal_(journal), keeper_(keeper) {}

  void submit(JobSpec spec, Respond respond);
  void list(const JobRange& range, std::uint32_t limit, std::function<void(std::vector<JobStatus>)> deliver);
  void describe(JobId job, Respond respond);
  void follow(const request::Follow& request, Respond respond);
  void cancel(JobId job, const Respond& respond);

  // Answers the followers for whom there is news.
  void settle();

 private:
  struct Follower {
    request::Follow request;
    Respond respond;
  };
  using Key = std::pair<JobId, RequestId>;

  void with_status(JobId job, Respond respond, std::function<void(JobStatus)> use);
  [[nodiscard]] bool has_news(const request::Follow& request) const;
  void answer(const Follower& follower);
  void read_results(const Follower& follower, Progress progress, std::uint32_t up_to);

  Context& context_;
  Journal& journal_;
  Keeper& keeper_;
  std::map<Key, Follower> waiting_;
};

}  // namespace potluck
