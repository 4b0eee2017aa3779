// Follows a job to its end: prints each task's output, delivers its files, and shows progress.
#pragma once

#include <deque>

#include "node/cli/delivery.hpp"
#include "node/cli/options.hpp"
#include "node/cli/reading.hpp"

namespace potluck::cli {

class Attachment {
 public:
  Attachment(Client& client, const Options& options, const JobSpec& spec, JobStatus job);

  // Returns the exit status for the job as a whole.
  int follow();

  // What `exec` exits with.
  [[nodiscard]] int task_status() const { return task_status_; }

 private:
  Progress next_progress();
  bool take_all(std::span<const Result> results);
  [[nodiscard]] bool is_new(const Result& result) const;
  void remember(const Result& result);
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
  request::Follow request_;
  LiveOutput& seen_ = request_.seen;
  TaskSet taken_;
  std::vector<std::uint32_t> origins_;  // By task: a hash of the attempt that was delivered.
  std::string missing_program_;
  std::uint32_t troubles_ = 0;
  int task_status_ = exec_failure;
  std::string obstacle_;
  std::deque<std::pair<Instant, std::uint32_t>> history_;  // When how many tasks had ended.
  Instant progress_due_;
};

}  // namespace potluck::cli
