#include "testbed/model/referee.hpp"

#include <algorithm>

#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::testbed {
namespace {

constexpr std::size_t most_violations = 100;

}  // namespace

Bytes mark_of(std::uint32_t execution) { return std::to_string(execution); }

Bytes output_head(const Bytes& mark, std::uint64_t file_size) { return (mark + '\n').substr(0, file_size); }

void set_useful(History& history, std::size_t execution, bool useful) {
  for (std::optional<std::size_t> next = execution; next; next = history.executions[*next].resumes) {
    history.executions[*next].useful = useful;
  }
}

void Referee::blow(std::string_view guarantee, std::string what) {
  if (history_.violations.size() < most_violations) {
    history_.violations.push_back({world_.agenda.now(), std::string(guarantee), std::move(what)});
  }
}

std::string Referee::flaw_of(JobIndex job, const Result& result, std::string_view output, std::size_t number) const {
  if (number >= history_.executions.size()) return "comes from no attempt that ran";
  const Execution& execution = history_.executions[number];
  if (execution.job != history_.jobs[job].id || execution.task != result.task) return "is another task's";
  if (!execution.finished()) return "comes from an attempt that did not finish";
  if (execution.attempt != result.attempt || history_.nodes[execution.node].name != result.node_name) {
    return "names another attempt than the one that it comes from";
  }
  const std::uint64_t bytes = history_.jobs[job].output_bytes;
  if (bytes == 0) return "";
  if (result.files.size() != 1 || result.files.front().content.size != bytes) return "lacks some of its output";
  return output.starts_with(output_head(result.out.bytes, bytes))
             ? ""
             : "has an output file that is missing, or another attempt's";
}

bool Referee::check_result(JobIndex job, const Result& result, std::string_view output) {
  const JobRecord& record = history_.jobs[job];
  const auto complain = [&](std::string_view guarantee, std::string_view what) {
    blow(guarantee, sprint("a result of task {} of job {} {}", std::to_underlying(result.task), job, what));
  };
  if (result.task < Task{1} || result.task > Task{record.tasks}) {
    complain(guarantee::one_result, "is stored, but the job has no such task");
    return false;
  }
  TaskRecord& task = history_.tasks[record.first_task + std::to_underlying(result.task) - 1];
  const bool first = !task.accepted;
  if (first) task.accepted = world_.agenda.now();
  const std::size_t number = parse_number(result.out.bytes).value_or(SIZE_MAX);
  if (!result.succeeded()) {
    complain(guarantee::no_blame, sprint("says that it failed (exit code {}, {}), though no task here does",
                                         result.exit_code, cited(result.problem + result.err.bytes)));
  } else if (const std::string flaw = flaw_of(job, result, output, number); !flaw.empty()) {
    complain(guarantee::one_result, flaw);
  } else if (first) {
    task.execution = number;
    set_useful(history_, number, true);
  }
  return first;
}

void Referee::check_ending(JobIndex job, const JobStatus& status, std::size_t stored) {
  const JobRecord& record = history_.jobs[job];
  if (status.state != JobState::succeeded) {
    blow(guarantee::no_blame, sprint("job {} ended as {}, though nothing gave cause", job, to_string(status.state)));
  } else if (stored != record.tasks || status.succeeded != record.tasks) {
    blow(guarantee::one_result, sprint("job {} has ended with {} stored and {} counted for its {}", job,
                                       counted(stored, "result"), status.succeeded, counted(record.tasks, "task")));
  }
}

}  // namespace potluck::testbed
