// Readers of other people's formats. Each takes a file's bytes, and throws BadInput with `file_name`,
// the line where there is one, and the cause. docs/traces.md describes the formats.
#pragma once

#include <string_view>
#include <variant>

#include "testbed/model/traces.hpp"

namespace potluck::testbed {

JobLog read_job_log(std::string_view bytes, const std::string& file_name);             // SWF or GWF.
Workflow read_workflow(std::string_view bytes, const std::string& file_name);          // WfFormat or DAX.
Availability read_availability(std::string_view bytes, const std::string& file_name);  // .avt or FTA.
LatencyMatrix read_latency_matrix(std::string_view bytes, const std::string& file_name);

// One a line, none negative, at least one.
std::vector<double> read_numbers(std::string_view bytes, const std::string& file_name);

struct Trace {
  std::string format;  // Such as "SWF" or "WfFormat 1.5".
  std::variant<JobLog, Workflow, Availability, LatencyMatrix, std::vector<double>> content;
};

// Any of the above, told apart by what the file holds.
Trace read_trace(std::string_view bytes, const std::string& file_name);

// What `inspect` prints, in order: keys, such as "tasks" or "total_work_s", with their values.
struct TraceFact {
  std::string key;
  std::variant<std::uint64_t, double> value;
};
std::vector<TraceFact> facts_about(const Trace& trace);

}  // namespace potluck::testbed
