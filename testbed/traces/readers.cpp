#include "testbed/traces/readers.hpp"

#include "testbed/traces/formats.hpp"

namespace potluck::testbed {
namespace {

using Parser = Trace (*)(const TraceText&);

Trace parse_numbers(const TraceText& file) {
  std::vector<double> numbers;
  for (Records records(file); records.next();) {
    numbers.push_back(records.spot().not_negative(without_blanks(records.line()), "each line"));
  }
  if (numbers.empty()) Spot{&file}.fail("holds no numbers");
  return {"numbers", std::move(numbers)};
}

Records first_record(const TraceText& file) {
  Records records(file);
  if (!records.next()) Spot{&file}.fail("holds only comments");
  return records;
}

Parser workflow_parser(const TraceText& file) {
  const char first = without_blanks(file.text).front();
  if (first == '<') return parse_dax;
  return first == '{' ? parse_wfformat : nullptr;
}

Parser any_parser(const TraceText& file) {
  if (const Parser parser = workflow_parser(file)) return parser;
  const Records first = first_record(file);
  if (starts_avt(first)) return parse_avt;
  if (starts_fta(first)) return parse_fta;
  if (starts_job_log(first)) return parse_job_log;
  if (without_blanks(first.line()).find_first_of(",;\t") != std::string_view::npos) return parse_latency_matrix;
  if (parse_real(without_blanks(first.line()))) return parse_numbers;
  first.spot().fail("{} does not start a job log, a workflow, an availability trace, a CSV matrix or a list of numbers",
                    cited(first.line()));
}

}  // namespace

JobLog read_job_log(std::string_view bytes, const std::string& file_name) {
  return std::get<JobLog>(parse_job_log({bytes, file_name}).content);
}

Workflow read_workflow(std::string_view bytes, const std::string& file_name) {
  const TraceText file(bytes, file_name);
  const Parser parser = workflow_parser(file);
  if (parser == nullptr) Spot{&file}.fail("is neither WfFormat, which is a JSON object, nor DAX, which is XML");
  return std::get<Workflow>(parser(file).content);
}

Availability read_availability(std::string_view bytes, const std::string& file_name) {
  const TraceText file(bytes, file_name);
  const Records first = first_record(file);
  const Parser parser = !starts_avt(first) && starts_fta(first) ? parse_fta : parse_avt;
  return std::get<Availability>(parser(file).content);
}

LatencyMatrix read_latency_matrix(std::string_view bytes, const std::string& file_name) {
  return std::get<LatencyMatrix>(parse_latency_matrix({bytes, file_name}).content);
}

std::vector<double> read_numbers(std::string_view bytes, const std::string& file_name) {
  return std::get<std::vector<double>>(parse_numbers({bytes, file_name}).content);
}

Trace read_trace(std::string_view bytes, const std::string& file_name) {
  const TraceText file(bytes, file_name);
  return any_parser(file)(file);
}

}  // namespace potluck::testbed
