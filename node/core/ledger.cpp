#include "node/core/ledger.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {
namespace {

// Clocks jump, and a peer may send any numbers at all.
Duration time_between(WallTime earlier, WallTime later) {
  return earlier < WallTime{} || later < earlier ? 0s : later - earlier;
}

}  // namespace

bool Ledger::lacks(Task task) const {
  return task >= Task{1} && task <= Task{job->tasks} && !summary.done.contains(task);
}

void Ledger::count(const Result& result) {
  JobStatus& status = summary.status;
  summary.done.add(result.task);
  ++(result.succeeded() ? status.succeeded : status.failed);
  auto tally = std::ranges::lower_bound(status.tallies, result.node, {}, &Tally::node);
  if (tally == status.tallies.end() || tally->node != result.node) {
    tally = status.tallies.insert(tally, {result.node, result.node_name});
  }
  ++tally->tasks;
  repeats.erase(result.task);

  const Duration run = time_between(result.started, result.finished);
  const Duration response = response_of(time_between(status.submitted, result.accepted), run);
  status.measures.work += std::min(run, Duration::max() - status.measures.work);
  summary.series.response.add(to_seconds(response), to_seconds(run));
  summary.series.slowdown.add(response_over(response, run), to_seconds(run));
}

JobStatus Ledger::measured_status() const {
  JobStatus status = summary.status;
  if (status.over()) return status;
  status.measures.response = summary.series.response.spread();
  status.measures.slowdown = summary.series.slowdown.spread();
  return status;
}

Attempt Ledger::next_attempt(Task task) {
  Attempt& latest = repeats.try_emplace(task, first_attempt).first->second;
  return latest = successor(latest);
}

bool Ledger::append_live(const LiveOutput& output) {
  if (!output.same_attempt(live)) {
    const bool takes_over = output.attempt > live.attempt && !claims.holders().contains(live.node);
    if (!takes_over) return false;
    live = {.node = output.node, .attempt = output.attempt};
  }
  const bool follows = output.out_offset == live.out.size() && output.err_offset == live.err.size();
  if (!follows || live.out.size() + live.err.size() >= limits::live_output_bytes) return false;
  live.out += output.out;
  live.err += output.err;
  return true;
}

LiveOutput Ledger::live_after(const LiveOutput& seen) const {
  LiveOutput news{.node = live.node, .attempt = live.attempt};
  if (seen.same_attempt(live)) {
    news.out_offset = std::min(seen.out_offset, live.out.size());
    news.err_offset = std::min(seen.err_offset, live.err.size());
  }
  news.out = live.out.substr(news.out_offset, limits::page_bytes);
  news.err = live.err.substr(news.err_offset, limits::page_bytes);
  return news;
}

}  // namespace potluck
