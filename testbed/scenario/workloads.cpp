// The section `workload`.

#include <algorithm>
#include <numeric>

#include "testbed/model/script.hpp"
#include "testbed/scenario/sections.hpp"
#include "testbed/traces/readers.hpp"

namespace potluck::testbed {
namespace {

void allow_with_common_keys(const Field& field, std::vector<std::string> own) {
  own.insert(own.end(), {"at_nodes", "at", "deadline", "weight", "checkpoint", "estimates"});
  field.allow(own);
}

double read_factor(const Field& field, const std::string& key) {
  return field.find(key) ? read_quantity(field[key], Quantity::number, Zero::refused) : 1;
}

JobStream read_stream(const Field& field, const Library& library, bool is_bag) {
  std::vector<std::string> keys{"tasks", "work", "input", "output"};
  if (!is_bag) keys.insert(keys.begin(), {"jobs", "rate", "gap"});
  allow_with_common_keys(field, keys);
  JobStream stream{.work = read_distribution(field["work"], Quantity::time, Zero::allowed, library)};
  if (is_bag || field.find("tasks"))
    stream.tasks = read_distribution(field["tasks"], Quantity::count, Zero::refused, library);
  if (const auto input = field.find("input"))
    stream.input = read_distribution(*input, Quantity::size, Zero::allowed, library);
  if (const auto output = field.find("output"))
    stream.output = read_distribution(*output, Quantity::size, Zero::allowed, library);
  if (!is_bag) {
    stream.jobs = read_count(field["jobs"], 1, most_jobs);
    stream.gap = field.which_of({"rate", "gap"}) == "gap"
                     ? read_distribution(field["gap"], Quantity::time, Zero::allowed, library)
                     : Distribution::exponential(1 / read_quantity(field["rate"], Quantity::rate, Zero::refused));
  }
  if (stream.jobs * stream.tasks.mean() > most_tasks) field["tasks"].fail("a run can hold {} tasks", most_tasks);
  return stream;
}

Workload::Log read_log(const Field& field, const Library& library) {
  allow_with_common_keys(field, {"file", "jobs", "load", "time_scale"});
  Workload::Log log{.log = library.load(field["file"], read_job_log),
                    .time_scale = read_factor(field, "time_scale"),
                    .load = read_factor(field, "load")};
  const auto usable = static_cast<std::uint32_t>(std::min<std::size_t>(log.log->usable.size(), most_jobs));
  if (usable == 0) field["file"].fail("no record of the log has both a run time and CPUs");
  log.jobs = field.find("jobs") ? read_count(field["jobs"], 1, usable) : log.log->usable.size();
  std::uint64_t tasks = 0;
  for (const JobLog::Entry& entry : std::span(log.log->usable).first(log.jobs)) tasks += entry.cpus;
  if (log.jobs > most_jobs || tasks > most_tasks) {
    field.fail("a run can hold {} jobs and {} tasks; take fewer with `jobs`", most_jobs, most_tasks);
  }
  return log;
}

Workload::Flow read_flow(const Field& field, const Library& library) {
  allow_with_common_keys(field, {"file", "data", "time_scale"});
  Workload::Flow flow{library.load(field["file"], read_workflow), read_factor(field, "time_scale"),
                      !field.find("data") || read_switch(field["data"])};
  if (flow.workflow->steps.empty()) field["file"].fail("the workflow has no tasks");
  return flow;
}

Workload::Checkpoints read_checkpoints(const Field& field, const Library& library) {
  field.allow({"every", "size"});
  Workload::Checkpoints checkpoints{read_duration(field["every"], Zero::refused)};
  if (const auto size = field.find("size"))
    checkpoints.size = read_distribution(*size, Quantity::size, Zero::allowed, library);
  return checkpoints;
}

// It is checked, so that a scenario is right or wrong whatever the nodes make of it.
void read_estimates(const Field& field, const Library& library, Scenario& scenario) {
  if (const auto estimates = field.find("estimates")) {
    if (estimates->is_map()) read_distribution(*estimates, Quantity::number, Zero::refused, library);
    if (estimates->is_map() || read_switch(*estimates)) {
      scenario.notes.push_back(estimates->where() + ": `estimates` has no effect, since no policy reads run times");
    }
  }
}

}  // namespace

void read_workload(const Field& field, const Library& library, Scenario& scenario) {
  const std::vector<std::string> kinds{"bag", "stream", "log", "workflow"};
  field.allow(kinds);
  const std::string kind = field.which_of(kinds);
  const Field given = field[kind];
  Workload workload;
  if (kind == "log") {
    workload.jobs = read_log(given, library);
  } else if (kind == "workflow") {
    workload.jobs = read_flow(given, library);
  } else {
    workload.jobs = read_stream(given, library, kind == "bag");
  }
  if (const auto nodes = given.find("at_nodes")) {
    workload.at_nodes = read_selection(*nodes, scenario);
  } else {
    workload.at_nodes.resize(scenario.nodes.size());
    std::iota(workload.at_nodes.begin(), workload.at_nodes.end(), 0);
  }
  if (const auto at = given.find("at")) workload.at = read_duration(*at, Zero::allowed);
  if (const auto deadline = given.find("deadline")) {
    workload.deadline = read_distribution(*deadline, Quantity::time, Zero::refused, library);
  }
  workload.weight = read_factor(given, "weight");
  if (const auto checkpoint = given.find("checkpoint")) workload.checkpoints = read_checkpoints(*checkpoint, library);
  read_estimates(given, library, scenario);
  if (std::ranges::all_of(scenario.groups, [](const NodeGroup& group) { return group.slots.mean() == 0; })) {
    given.fail("no node has a slot to run this in");
  }
  scenario.workloads.push_back(std::move(workload));
}

}  // namespace potluck::testbed
