// The Standard Workload Format, and the Grid Workload Format, which starts with the same fields.

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "testbed/traces/formats.hpp"

namespace potluck::testbed {
namespace {

constexpr std::size_t swf_fields = 18;
constexpr std::size_t gwf_fields = 29;
constexpr Duration unknown_submission = -1ns;

struct LogRecord {
  double job = 0;
  bool partial = false;  // One stretch of a job that was swapped out in between.
  JobLog::Entry entry;
};

bool is_gwf_header(const Records& record) { return strcasecmp(std::string(record.words()[0]).c_str(), "JobID") == 0; }

// GWF's text fields can be empty or hold spaces, so its tabs count where there are enough of them.
std::span<const std::string_view> log_fields(const Records& record, std::vector<std::string_view>& storage) {
  if (!record.line().contains('\t')) return record.words();
  storage = split(record.line(), '\t');
  const bool is_padded_swf = storage.size() > gwf_fields && record.words().size() == swf_fields;
  if (storage.size() < gwf_fields || is_padded_swf) return record.words();
  std::ranges::transform(storage, storage.begin(), without_blanks);
  return storage;
}

LogRecord parse_log_record(std::span<const std::string_view> fields, const Spot& spot, Duration last_submission) {
  const double job = spot.real(fields[0], "the job number");
  const double submitted = spot.real(fields[1], "the submit time");
  const double run = spot.real(fields[3], "the run time");
  const double allocated = spot.real(fields[4], "the number of CPUs");
  const double cpus = std::max(0.0, allocated < 0 ? spot.real(fields[7], "the number of CPUs requested") : allocated);
  if (cpus != std::floor(cpus) || cpus > UINT32_MAX) spot.fail("a job cannot have {} CPUs", cpus);
  const double status = parse_real(fields[10]).value_or(-1);
  return {.job = job,
          .partial = status >= 2 && status <= 4,
          .entry = {.submitted = submitted < 0 ? last_submission : spot.duration(submitted, 1s, "the submit time"),
                    .run = spot.duration(std::max(run, 0.0), 1s, "the run time"),
                    .cpus = static_cast<std::uint32_t>(cpus)}};
}

// Makes one entry of each job's stretches, unless the log also sums the job up in a record of its own.
std::vector<JobLog::Entry> whole_jobs(std::vector<LogRecord>& records, const Spot& spot) {
  std::map<double, JobLog::Entry*> first_stretch;
  for (LogRecord& record : records) {
    if (!record.partial || record.job < 0) continue;
    JobLog::Entry& first = *first_stretch.try_emplace(record.job, &record.entry).first->second;
    if (&first == &record.entry) continue;
    first.run += std::exchange(record.entry.run, 0s);
    first.cpus = std::max(first.cpus, record.entry.cpus);
    if (first.run > longest_trace_time) spot.fail("the parts of job {} run for over 100 years", record.job);
  }
  for (const LogRecord& record : records) {
    const auto found = record.partial ? first_stretch.end() : first_stretch.find(record.job);
    if (found != first_stretch.end()) found->second->run = 0s;
  }
  std::vector<JobLog::Entry> usable;
  for (const LogRecord& record : records) {
    if (record.entry.run > 0s && record.entry.cpus > 0) usable.push_back(record.entry);
  }
  return usable;
}

void order_from_first_submission(std::vector<JobLog::Entry>& entries) {
  std::ranges::stable_sort(entries, {}, &JobLog::Entry::submitted);
  const auto first = std::ranges::upper_bound(entries, unknown_submission, {}, &JobLog::Entry::submitted);
  const Duration origin = first == entries.end() ? 0s : first->submitted;
  for (JobLog::Entry& entry : entries) entry.submitted = std::max(entry.submitted, origin) - origin;
}

}  // namespace

bool starts_job_log(const Records& first) {
  // Fewer fields than SWF has, so that a record that lacks some is refused as one.
  const std::vector<std::string_view>& words = first.words();
  return is_gwf_header(first) || (words.size() > 10 && parse_real(words[0]) && parse_real(words[1]));
}

Trace parse_job_log(const TraceText& file) {
  std::vector<LogRecord> records;
  std::vector<std::string_view> storage;
  std::size_t expected = 0;
  for (Records lines(file); lines.next();) {
    if (records.empty() && is_gwf_header(lines)) continue;
    const std::span fields = log_fields(lines, storage);
    // A GWF record can seem longer than it is, if spaces separate its fields.
    const std::size_t count = std::min(fields.size(), gwf_fields);
    if (records.empty()) expected = std::max(count, swf_fields);
    if (count != expected) lines.spot().fail("the record has {}, not {}", counted(fields.size(), "field"), expected);
    const Duration last_submission = records.empty() ? unknown_submission : records.back().entry.submitted;
    records.push_back(parse_log_record(fields, lines.spot(), last_submission));
  }
  if (records.empty()) Spot{&file}.fail("holds no job records");
  JobLog log{.records = records.size(), .usable = whole_jobs(records, {&file})};
  order_from_first_submission(log.usable);
  return {expected == gwf_fields ? "GWF" : "SWF", std::move(log)};
}

}  // namespace potluck::testbed
