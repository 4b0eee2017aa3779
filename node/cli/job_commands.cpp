#include <algorithm>

#include "node/cli/commands.hpp"
#include "node/cli/json.hpp"
#include "node/cli/reading.hpp"
#include "node/cli/terminal.hpp"
#include "node/cli/wording.hpp"
#include "protocol/launch.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::cli {
namespace {

using host::Home;

std::string shortened(const std::string& text) {
  constexpr std::size_t longest = 60;
  return text.size() > longest ? text.substr(0, longest - 3) + "..." : text;
}

std::string spread_in_words(const Spread& spread, const std::function<std::string(double)>& in_words) {
  return sprint("mean {}, median {}, 99% within {}, most {}", in_words(spread.mean), in_words(spread.p50),
                in_words(spread.p99), in_words(spread.max));
}

// Printed row by row, since a job may have more results than fit in memory.
class ResultTable {
 public:
  explicit ResultTable(const JobStatus& job) : task_width_(std::max<std::size_t>(4, std::to_string(job.tasks).size())) {
    for (const Tally& tally : job.tallies) node_width_ = std::max(node_width_, tally.name.size());
  }

  void print_heading() const { print_cells("TASK", "STATE", "NODE", "TIME", "VALUES"); }

  void print_row(const Result& result, const JobSpec& spec) const {
    const std::string cause = cause_of_failure(result);
    print_cells(std::to_string(std::to_underlying(result.task)), to_string(result.grade()), printable(result.node_name),
                result.started == WallTime{} ? "-" : describe(result.run_time()),
                printable(join(values_of(spec, result.task), " ")) + (cause.empty() ? "" : "  (" + cause + ")"));
    for (const Setback& setback : result.history)
      print(sprint("{:<{}}  {}\n", "", task_width_, setback_in_words(setback)));
  }

 private:
  void print_cells(std::string_view task, std::string_view state, std::string_view node, std::string_view time,
                   std::string_view rest) const {
    print(sprint("{:<{}}  {:<9}  {:<{}}  {:<6}  {}\n", task, task_width_, state, node, node_width_, time, rest));
  }

  std::size_t task_width_;
  std::size_t node_width_ = 4;
};

}  // namespace

int jobs(const Options& options) {
  const Home home(options.home);
  std::vector<JobStatus> found = Client(home).ask<Survey>(request::FindJobs{every_job(), request::Scope::pool}).jobs;
  std::ranges::stable_sort(found, {}, &JobStatus::submitted);
  if (options.json) {
    print(to_json(found));
    return success;
  }
  std::vector<std::vector<std::string>> rows{
      {"ID", "STATE", "TASKS", "SUCCEEDED", "FAILED", "RUNNING", "SUBMITTED", "KEEPERS", "NAME"}};
  for (const JobStatus& job : found) {
    rows.push_back({to_string(job.id), std::string(to_string(job.state)), std::to_string(job.tasks),
                    std::to_string(job.succeeded), std::to_string(job.failed), std::to_string(job.running),
                    local_time(job.submitted), join(job.keepers, ","), shortened(job.name)});
  }
  print_table(rows);
  return success;
}

int status(const Options& options) {
  const Home home(options.home);
  const JobStatus job = Client(home).find_job(options.jobs.at(0));
  if (options.json) {
    print(to_json(job));
    return success;
  }
  std::vector<std::vector<std::string>> rows{{"job", to_string(job.id)},
                                             {"name", job.name},
                                             {"state", std::string(to_string(job.state))},
                                             {"tasks", counts_in_words(job)},
                                             {"submitted", local_time(job.submitted)},
                                             {"kept by", join(job.keepers, ", ")}};
  if (job.over()) rows.push_back({"took", describe(makespan_of(job))});
  if (job.ended() > 0) {
    const auto time = [](double seconds) { return describe(to_duration(seconds)); };
    rows.push_back({"work", describe(job.measures.work)});
    rows.push_back({"response", spread_in_words(job.measures.response, time)});
    rows.push_back(
        {"slowdown", spread_in_words(job.measures.slowdown, [](double ratio) { return sprint("{:.1f}", ratio); })});
    rows.push_back({"migrations", std::to_string(job.measures.migrations)});
  }
  if (!job.tallies.empty()) rows.push_back({"per node", tallies_in_words(job)});
  if (!job.obstacle.empty()) rows.push_back({"held up", job.obstacle});
  print_table(rows);
  return success;
}

int results(const Options& options) {
  const Home home(options.home);
  Client client(home);
  const JobStatus job = client.find_job(options.jobs.at(0));
  const JobSpec spec = client.describe(job);
  const ResultTable table(job);
  if (!options.json) table.print_heading();
  for (std::uint32_t last = 0;;) {
    const std::vector<Result> page =
        ended_after(client, job, last, limits::tasks, options.json ? Contents::printed : Contents::none);
    if (page.empty()) return success;
    for (const Result& result : page) {
      options.json ? print(to_json(result, spec, client.folder(job.id))) : table.print_row(result, spec);
    }
    last = std::to_underlying(page.back().task);
  }
}

int logs(const Options& options) {
  const Home home(options.home);
  Client client(home);
  const JobStatus job = client.find_job(options.jobs.at(0));
  const std::uint32_t task = parse_task(options.task, job);
  const std::vector<Result> found = ended_after(client, job, task - 1, 1, Contents::printed);
  if (found.empty() || found.front().task != Task{task}) {
    say(job.over()
            ? sprint("task {} was cancelled, so it has no output", task)
            : sprint("task {} has not ended yet; `potluck wait {}` prints its output then", task, to_string(job.id)));
    return failure;
  }
  const host::Folder folder = client.folder(job.id);
  if (options.json) {
    print(to_json(found.front(), client.describe(job), folder));
    return success;
  }
  folder.read(found.front().out, print);
  folder.read(found.front().err, print_error_stream);
  if (!found.front().succeeded()) say(sprint("task {} {}", task, failure_in_words(found.front())));
  return success;
}

}  // namespace potluck::cli
