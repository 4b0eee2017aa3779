#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "config/bad_input.hpp"
#include "node/cli/attachment.hpp"
#include "node/cli/commands.hpp"
#include "node/cli/json.hpp"
#include "node/cli/submission.hpp"
#include "node/cli/terminal.hpp"

namespace potluck::cli {
namespace {

using host::Home;

int follow(Attachment& attachment, JobId job) {
  try {
    return attachment.follow();
  } catch (const NodeGone& error) {
    throw std::runtime_error(
        sprint("{}. To carry on, run `potluck wait {}` on another member, or here after `potluck up`", error.what(),
               to_string(job)));
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        sprint("{}. Nothing is lost: `potluck wait {}` delivers again", error.what(), to_string(job)));
  }
}

JobStatus send(Submission& submission, Client& client) {
  const JobStatus job = submission.send(client);
  if (submission.spec().has_effects()) {
    say("its tasks use the network, so none starts twice unasked, and they start only while this node is up; "
        "--rerunnable lifts that");
  }
  return job;
}

// On a connection of its own, since the other may have a reply outstanding.
void withdraw(const Home& home, JobId job, bool quietly) {
  try {
    Client client(home);
    for (const JobStatus& found : client.ask<Survey>(request::FindJobs{{job, job}, request::Scope::latest}).jobs) {
      client.ask_keeper<JobStatus>(found, request::Cancel{job});
      if (!quietly) say(sprint("job {} cancelled", to_string(job)));
    }
  } catch (const std::runtime_error& error) {
    say(sprint("{0}. Job {1} goes on, until `potluck cancel {1}` on any member", error.what(), to_string(job)));
  }
}

// Submits and follows. An interruption cancels the job.
int see_through(const Options& options, const Home& home, Submission& submission) {
  ensure_node(home);
  Client client(home);
  catch_interruptions();
  try {
    const JobStatus submitted = send(submission, client);
    Attachment attachment(client, options, submission.spec(), submitted);
    const int outcome = follow(attachment, submitted.id);
    return submission.spec().live ? attachment.task_status() : outcome;
  } catch (const Interrupted& interruption) {
    withdraw(home, submission.spec().id, interruption.signal == SIGPIPE);
    throw;
  }
}

int hand_over(const Options& options, const Home& home, Submission& submission) {
  ensure_node(home);
  Client client(home);
  const JobStatus job = send(submission, client);
  if (job.copies == 0) say("the node has the job, but a second keeper may not have it yet");
  if (job.copies == 1) say("no other node keeps a copy of the job, so for now it depends on this one");
  print(options.json ? to_json(job) : to_string(job.id) + "\n");
  if (!job.obstacle.empty()) say("waiting: " + printable(job.obstacle));
  return success;
}

// Inside a task there is no pool to reach, and the slot is paid for already.
int run_here(std::vector<std::string> words) {
  if (words.size() == 1) words.insert(words.begin(), {"/bin/sh", "-c", "--"});
  execvp(words.front().c_str(), host::pointers_to(words).data());
  const bool missing = errno == ENOENT;
  say(sprint("cannot run {}: {}", cited(words.front()), std::generic_category().message(errno)));
  return missing ? 127 : 126;
}

}  // namespace

int run(const Options& options) {
  const Home home(options.home);
  Submission submission(options.job, Submission::Kind::job, home);
  return see_through(options, home, submission);
}

int submit(const Options& options) {
  const Home home(options.home);
  Submission submission(options.job, Submission::Kind::job, home);
  return hand_over(options, home, submission);
}

int wait(const Options& options) {
  const Home home(options.home);
  if (std::error_code error;
      std::filesystem::exists(options.into, error) && !std::filesystem::is_directory(options.into, error)) {
    throw BadInput("--into {} is not a directory", cited(options.into));
  }
  Client client(home);
  const JobStatus job = client.find_job(options.jobs.at(0));
  const JobSpec spec = client.describe(job);
  catch_interruptions();
  try {
    Attachment attachment(client, options, spec, job);
    return follow(attachment, job.id);
  } catch (const Interrupted& interruption) {
    if (interruption.signal != SIGPIPE) say(sprint("detached; job {} goes on", to_string(job.id)));
    throw;
  }
}

int exec(const Options& options) {
  JobOptions job = options.job;
  if (job.line.has_value() != job.words.empty()) throw BadInput("give `exec` either a command or -c LINE");
  if (job.line) job.words = {*job.line};
  if (secure_getenv("POTLUCK_TASK") != nullptr) return run_here(job.words);
  try {
    const Home home(options.home);
    Submission submission(job, Submission::Kind::single, home);
    return job.detach ? hand_over(options, home, submission) : see_through(options, home, submission);
  } catch (const BadInput&) {
    throw;
  } catch (const std::runtime_error& error) {
    say(error.what());
    return exec_failure;
  }
}

}  // namespace potluck::cli
