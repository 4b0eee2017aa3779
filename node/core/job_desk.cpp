#include "node/core/job_desk.hpp"

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr Duration longest_wait = 10s;

Refusal unknown(JobId job) { return {sprint("there is no job {}", to_string(job))}; }

// How far a follower's cursor can go now.
std::uint32_t reach_of(const Ledger& ledger, const request::Follow& request) {
  if (request.order == request::Order::arrival) return ledger.summary.status.ended();
  if (request.order == request::Order::task || ledger.over()) return limits::tasks;
  return std::to_underlying(ledger.summary.done.first_absent_from(Task{request.cursor + 1})) - 1;
}

}  // namespace

void JobDesk::submit(JobSpec spec, Respond respond) {
  if (const auto flaw = find_flaw(spec)) {
    respond(Refusal{*flaw});
  } else if (keeper_.find(spec.id) != nullptr) {
    respond(Refusal{"the job has been submitted already"});
  } else {
    const JobStatus status = keeper_.status_of(keeper_.submit(std::move(spec)));
    journal_.then([status, respond = std::move(respond)] { respond(status); });
  }
}

void JobDesk::list(const JobRange& range, std::uint32_t limit, std::function<void(std::vector<JobStatus>)> deliver) {
  // The stored summary of an unfinished job lags behind.
  std::map<JobId, JobStatus> current;
  for (auto entry = keeper_.ledgers().lower_bound(range.first);
       entry != keeper_.ledgers().end() && range.contains(entry->first); ++entry) {
    current[entry->first] = keeper_.status_of(entry->second);
  }
  journal_.read(SelectJobs{range, limit}, [current = std::move(current), deliver = std::move(deliver)](Rows rows) {
    for (JobStatus& status : rows.jobs) {
      if (const auto found = current.find(status.id); found != current.end()) status = found->second;
    }
    deliver(std::move(rows.jobs));
  });
}

void JobDesk::with_status(JobId job, Respond respond, std::function<void(JobStatus)> use) {
  list({job, job}, 1, [job, respond = std::move(respond), use = std::move(use)](std::vector<JobStatus> found) {
    if (found.empty()) {
      respond(unknown(job));
    } else {
      use(std::move(found.front()));
    }
  });
}

void JobDesk::describe(JobId job, Respond respond) {
  journal_.read(SelectSpec{job}, [job, respond = std::move(respond)](Rows rows) {
    respond(rows.spec ? Reply::Body(std::move(*rows.spec)) : unknown(job));
  });
}

void JobDesk::cancel(JobId job, const Respond& respond) {
  keeper_.cancel(job);
  with_status(job, respond, respond);
}

void JobDesk::follow(const request::Follow& request, Respond respond) {
  Follower follower{request, std::move(respond)};
  if (request.patience <= 0s || has_news(request)) {
    answer(follower);
    return;
  }
  const Key key{request.job, context_.new_request()};
  waiting_[key] = std::move(follower);
  context_.agenda.after(std::min(request.patience, longest_wait), [this, key] {
    if (const auto entry = waiting_.extract(key)) answer(entry.mapped());
  });
}

void JobDesk::settle() {
  for (const JobId job : keeper_.take_changed()) {
    for (auto entry = waiting_.lower_bound({job, {}}); entry != waiting_.end() && entry->first.first == job;) {
      const auto current = entry++;
      if (has_news(current->second.request)) answer(waiting_.extract(current).mapped());
    }
  }
}

bool JobDesk::has_news(const request::Follow& request) const {
  const Ledger* ledger = keeper_.find(request.job);
  if (ledger == nullptr || ledger->over() || reach_of(*ledger, request) > request.cursor) return true;
  const LiveOutput live = ledger->live_after(request.seen);
  return !live.out.empty() || !live.err.empty();
}

void JobDesk::answer(const Follower& follower) {
  if (const Ledger* ledger = keeper_.find(follower.request.job)) {
    read_results(follower, {.status = keeper_.status_of(*ledger), .live = ledger->live_after(follower.request.seen)},
                 reach_of(*ledger, follower.request));
    return;
  }
  with_status(follower.request.job, follower.respond, [this, follower](JobStatus status) {
    read_results(follower, {.status = std::move(status)}, limits::tasks);
  });
}

void JobDesk::read_results(const Follower& follower, Progress progress, std::uint32_t up_to) {
  const request::Follow& request = follower.request;
  const bool by_task = request.order != request::Order::arrival;
  progress.cursor = request.cursor;
  journal_.read(SelectResults{request.job, by_task, request.cursor, up_to, request.limit},
                [by_task, respond = follower.respond, progress = std::move(progress)](Rows rows) mutable {
                  progress.cursor += static_cast<std::uint32_t>(rows.results.size());
                  if (by_task && !rows.results.empty()) progress.cursor = std::to_underlying(rows.results.back().task);
                  progress.results = std::move(rows.results);
                  respond(std::move(progress));
                });
}

}  // namespace potluck
