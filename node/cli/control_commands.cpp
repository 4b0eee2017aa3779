// The commands that change a job.

#include <algorithm>

#include "node/cli/client.hpp"
#include "node/cli/commands.hpp"
#include "node/cli/json.hpp"
#include "node/cli/terminal.hpp"
#include "node/cli/wording.hpp"
#include "protocol/text.hpp"

namespace potluck::cli {
namespace {

// Every name is looked up before any job is changed. `change` updates the status, and says what came of it.
int change_jobs(const Options& options, std::string (*change)(Client&, JobStatus&)) {
  const host::Home home(options.home);
  Client client(home);
  std::vector<JobStatus> found;
  for (const std::string& name : options.jobs) {
    JobStatus job = client.find_job(name);
    if (std::ranges::count(found, job.id, &JobStatus::id) == 0) found.push_back(std::move(job));
  }
  for (JobStatus& job : found) {
    const std::string outcome = change(client, job);
    say(sprint("job {} {}", to_string(job.id), outcome));
  }
  if (options.json) print(to_json(found));
  return success;
}

}  // namespace

int cancel(const Options& options) {
  return change_jobs(options, [](Client& client, JobStatus& job) {
    const bool was_over = job.over();
    job = client.ask_keeper<JobStatus>(job, request::Cancel{job.id});
    const bool took_effect = !was_over && job.state == JobState::cancelled;
    return sprint("{}: {}", took_effect ? "cancelled" : "had ended already", counts_in_words(job));
  });
}

int retry(const Options& options) {
  return change_jobs(options, [](Client& client, JobStatus& job) {
    const JobStatus before = std::exchange(job, client.ask_keeper<JobStatus>(job, request::Retry{job.id, job.retried}));
    if (job.retried == before.retried) return "has nothing to retry: " + counts_in_words(job);
    const std::uint32_t again = before.over() ? before.tasks - before.succeeded : before.failed;
    return sprint("runs {} again; `potluck wait {}` follows it", counted(again, "task"), to_string(job.id));
  });
}

int remove_jobs(const Options& options) {
  return change_jobs(options, [](Client& client, JobStatus& job) {
    client.ask_keeper<Done>(job, request::Remove{job.id});
    return std::string(job.over() ? "removed" : "stopped and removed");
  });
}

}  // namespace potluck::cli
