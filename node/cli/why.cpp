// `potluck why`: puts into sentences what a job's lead knows.

#include "node/cli/commands.hpp"
#include "node/cli/json.hpp"
#include "node/cli/reading.hpp"
#include "node/cli/terminal.hpp"
#include "node/cli/wording.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::cli {
namespace {

constexpr std::size_t holders_shown = 20;
constexpr std::size_t failures_shown = 5;

using Lines = std::vector<std::string>;

void add_history(Lines& lines, const std::vector<Setback>& setbacks) {
  for (const Setback& setback : setbacks) lines.push_back("  " + setback_in_words(setback));
}

void add_result(Lines& lines, const JobSpec& spec, const Result& result) {
  const std::string outcome =
      result.succeeded() ? sprint("succeeded on {} in {}", printable(result.node_name), describe(result.run_time()))
                         : failure_in_words(result);
  lines.push_back(task_in_words(spec, result.task) + " " + outcome);
  add_history(lines, result.history);
}

void add_past(Lines& lines, const Note& note) {
  add_history(lines, note.setbacks);
  if (note.checkpoint) lines.push_back(sprint("  it has saved {}", counted(note.checkpoint->generation, "checkpoint")));
}

std::string cause_of_halt(const Explanation& explanation, const JobSpec& spec) {
  return explanation.halt == Halt::cancelled ? "the job was cancelled"
                                             : sprint("the job was stopped by --max-fails {}", spec.max_fails);
}

std::string with_trouble(const std::string& words, const Whereabouts& share) {
  return share.trouble.empty() ? words : words + "; " + printable(share.trouble);
}

Lines about_unfinished_task(const Explanation& explanation, const JobSpec& spec, Task task) {
  const std::string name = task_in_words(spec, task);
  Lines lines;
  for (const Whereabouts& share : explanation.holders) {
    const std::string node = printable(share.node_name);
    lines.push_back(with_trouble(share.running > 0
                                     ? sprint("{} has been running on {} for {}", name, node, describe(share.longest))
                                     : sprint("{} waits for its turn on {}", name, node),
                                 share));
  }
  if (explanation.status.over()) {
    lines.push_back(sprint("{} has no result: {}", name, cause_of_halt(explanation, spec)));
  } else if (lines.empty()) {
    lines.push_back(name + " is on its way to a node, or waits to be started again");
  }
  if (!explanation.status.obstacle.empty()) lines.push_back("held up: " + printable(explanation.status.obstacle));
  for (const Note& note : explanation.notes) add_past(lines, note);
  return lines;
}

void add_failures(Lines& lines, Client& client, const JobStatus& job, const JobSpec& spec) {
  const request::Follow request{job.id, request::Order::failures, 0, failures_shown};
  for (const Result& result : client.ask_keeper<Progress>(job, request).results) {
    if (result.task >= Task{1} && result.task <= Task{job.tasks}) add_result(lines, spec, result);
  }
  if (job.failed > failures_shown) lines.push_back(sprint("`potluck results {}` lists them all", to_string(job.id)));
}

Lines about_job(Client& client, const Explanation& explanation, const JobSpec& spec) {
  const JobStatus& job = explanation.status;
  const bool cancelled = job.state == JobState::cancelled;
  const std::string_view verb = cancelled ? "was" : job.over() ? "has" : "is";
  Lines lines{sprint("job {} {} {}: {}", to_string(job.id), verb, to_string(job.state), counts_in_words(job))};
  if (explanation.halt != Halt::none && !cancelled) lines.push_back(cause_of_halt(explanation, spec));
  if (!job.obstacle.empty()) lines.push_back("held up: " + printable(job.obstacle));
  for (const Whereabouts& share :
       std::span(explanation.holders).first(std::min(holders_shown, explanation.holders.size()))) {
    const std::string longest = share.running > 0 ? sprint(", the longest for {}", describe(share.longest)) : "";
    lines.push_back(with_trouble(sprint("{} holds {} and runs {}{}", printable(share.node_name),
                                        counted(share.held, "task"), share.running, longest),
                                 share));
  }
  if (explanation.holders.size() > holders_shown) {
    lines.push_back("and " + counted(explanation.holders.size() - holders_shown, "more node"));
  }
  for (const Note& note : explanation.notes) {
    if (note.task < Task{1} || note.task > Task{job.tasks}) continue;
    lines.push_back(task_in_words(spec, note.task) + " has not ended yet");
    add_past(lines, note);
  }
  if (job.failed > 0) add_failures(lines, client, job, spec);
  if (job.over() && job.succeeded < job.tasks) lines.push_back(retry_in_words(job));
  return lines;
}

}  // namespace

int why(const Options& options) {
  const host::Home home(options.home);
  Client client(home);
  const JobStatus job = client.find_job(options.jobs.at(0));
  const std::uint32_t task = options.task.empty() ? 0 : parse_task(options.task, job);
  const JobSpec spec = client.describe(job);
  const auto explanation = client.ask_keeper<Explanation>(job, request::Explain{job.id, Task{task}});
  Lines lines;
  if (task == 0) {
    lines = about_job(client, explanation, spec);
  } else if (const auto ended = ended_after(client, job, task - 1, 1, Contents::none);
             !ended.empty() && ended.front().task == Task{task}) {
    add_result(lines, spec, ended.front());
  } else {
    lines = about_unfinished_task(explanation, spec, Task{task});
  }
  print(options.json ? to_json(explanation, lines) : join(lines, "\n") + "\n");
  return success;
}

}  // namespace potluck::cli
