#include "node/cli/reading.hpp"

#include <algorithm>

#include "config/bad_input.hpp"
#include "node/cli/options.hpp"
#include "protocol/limits.hpp"

namespace potluck::cli {

Progress read_progress(Client& client, const JobStatus& job, const request::Follow& request, Contents contents) {
  auto progress = client.ask<Progress>(request, job.lead);
  std::vector<Blob> blobs;
  for (const Result& result : progress.results) {
    if (result.task < Task{1} || result.task > Task{job.tasks}) throw std::runtime_error("the job's ledger is damaged");
    if (contents == Contents::all) std::ranges::copy(blobs_of(result.files), std::back_inserter(blobs));
    if (contents == Contents::none) continue;
    append_blob(blobs, result.out);
    append_blob(blobs, result.err);
  }
  client.fetch(progress.status, std::move(blobs));
  return progress;
}

std::vector<Result> ended_after(Client& client, const JobStatus& job, std::uint32_t task, std::uint32_t limit,
                                Contents contents) {
  return hold_out([&] { return read_progress(client, job, {job.id, request::Order::task, task, limit}, contents); })
      .results;
}

std::uint32_t parse_task(const std::string& text, const JobStatus& job) {
  const std::uint32_t task = parse_count(text, "TASK", 1, limits::tasks);
  if (task > job.tasks) {
    throw BadInput("job {} has {}, so there is no task {}", to_string(job.id), counted(job.tasks, "task"), task);
  }
  return task;
}

}  // namespace potluck::cli
