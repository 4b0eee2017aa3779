// Follows a job to its end: prints each task's output, delivers its files, and shows progress.
#pragma once

#include <deque>

#include "node/cli/client.hpp"
#include "node/cli/delivery.hpp"
#include "node/cli/options.hpp"

namespace potluck::cli {

// Throws if the results do not belong to the job.
Progress read_progress(Client& client, const JobStatus& job, const request::Follow& request);

// The stored parts of stdout and stderr.
std::vector<Blob> printed_blobs(std::span<const Result> results);

class Attachment {
 public:
  Attachment(Client& client, const Options& options, const JobSpec& spec, JobStatus job);

  // Returns the exit status for the job as a whole.
  int follow();

  // What `exec` exits with.
  [[nodiscard]] int task_status() const { return task_status_; }

 private:
  void take(const Result& result);
  void print_output(const Result& result);
  void print_live(const LiveOutput& live);
  void restart_live(NodeId node, Attempt attempt);
  void report_trouble(const Result& result);
  void update_progress();
  void summarise() const;

  Client& client_;
  const Options& options_;
  const JobSpec& spec_;
  JobStatus job_;
  Delivery delivery_;
  LiveOutput seen_;
  std::uint32_t taken_ = 0;
  std::uint32_t troubles_ = 0;
  int task_status_ = exec_failure;
  std::string obstacle_;
  std::deque<std::pair<Instant, std::uint32_t>> history_;  // When how many tasks had ended.
  Instant progress_due_;
};

}  // namespace potluck::cli
