#include <algorithm>

#include "testbed/traces/readers.hpp"
#include "testbed/traces/workflow_builder.hpp"

namespace potluck::testbed {
namespace {

// Of numbers that are not negative. All are 0 while there are none.
struct Tally {
  std::uint64_t count = 0;
  long double sum = 0;  // Wide enough for any number of the largest doubles.
  double least = 0;
  double most = 0;

  void add(double value) {
    least = count++ == 0 ? value : std::min(least, value);
    most = std::max(most, value);
    sum += value;
  }

  [[nodiscard]] double total() const { return static_cast<double>(sum); }
  [[nodiscard]] double mean() const { return count == 0 ? 0 : static_cast<double>(sum / count); }
};

std::vector<TraceFact> facts_of(const JobLog& log) {
  Tally work;
  std::uint64_t widest = 0;
  for (const JobLog::Entry& entry : log.usable) {
    work.add(to_seconds(entry.run) * entry.cpus);
    widest = std::max<std::uint64_t>(widest, entry.cpus);
  }
  return {{"records", log.records},
          {"usable", work.count},
          {"work_cpu_s", work.total()},
          {"max_procs", widest},
          {"span_s", log.usable.empty() ? 0 : to_seconds(log.usable.back().submitted)}};
}

std::vector<TraceFact> facts_of(const Workflow& workflow) {
  std::uint64_t edges = 0;
  std::uint64_t without_work = 0;
  Duration work{};
  Duration critical_path{};
  std::vector<Duration> finish(workflow.steps.size());
  for (const std::uint32_t place : parents_first(workflow)) {
    const Workflow::Step& step = workflow.steps[place];
    for (const std::uint32_t parent : step.parents) finish[place] = std::max(finish[place], finish[parent]);
    finish[place] += step.work;
    critical_path = std::max(critical_path, finish[place]);
    edges += step.parents.size();
    work += step.work;
    if (step.work == 0s) ++without_work;
  }
  std::uint64_t bytes = 0;
  for (const Workflow::DataFile& file : workflow.files) bytes += file.bytes;
  return {{"tasks", workflow.steps.size()},    {"edges", edges},
          {"total_work_s", to_seconds(work)},  {"critical_path_s", to_seconds(critical_path)},
          {"files", workflow.files.size()},    {"data_bytes", bytes},
          {"tasks_without_work", without_work}};
}

std::vector<TraceFact> facts_of(const Availability& trace) {
  Tally up;
  for (const Availability::Host& host : trace.hosts) {
    for (const Availability::Interval& interval : host.up) up.add(to_seconds(interval.end - interval.begin));
  }
  return {{"hosts", trace.hosts.size()},
          {"intervals", trace.intervals},
          {"joined_intervals", up.count},
          {"mean_up_s", up.mean()},
          {"span_s", to_seconds(trace.length)}};
}

std::vector<TraceFact> facts_of(const LatencyMatrix& matrix) {
  Tally trips;
  for (std::size_t from = 0; from < matrix.places.size(); ++from) {
    for (std::size_t to = 0; to < matrix.places.size(); ++to) {
      if (from != to) trips.add(std::chrono::duration<double, std::milli>(matrix.round_trip(from, to)).count());
    }
  }
  return {{"places", matrix.places.size()},
          {"min_round_trip_ms", trips.least},
          {"mean_round_trip_ms", trips.mean()},
          {"max_round_trip_ms", trips.most}};
}

std::vector<TraceFact> facts_of(const std::vector<double>& numbers) {
  Tally all;
  for (const double number : numbers) all.add(number);
  return {{"count", all.count}, {"min", all.least}, {"mean", all.mean()}, {"max", all.most}};
}

}  // namespace

std::vector<TraceFact> facts_about(const Trace& trace) {
  return std::visit([](const auto& content) { return facts_of(content); }, trace.content);
}

}  // namespace potluck::testbed
