// For stories in which a job does not stay with its origin: who keeps it, and what a client would do.
#pragma once

#include "tests/support/story.hpp"

namespace potluck::test {

using Power = sim::Machine::Power;
using Nodes = std::vector<sim::NodeIndex>;
using StoredJob = sim::Disk::StoredJob;

// A formed pool in which the first node runs no tasks.
void add_boss_and(Story& story, std::size_t workers, const sim::MachinePlan& plan = {});

// Gives each task a file, which is put on the first node's disk.
JobSpec with_input(Story& story, JobSpec spec, std::size_t bytes);

// By the latest standing on a running node's disk. The lead is first.
Nodes keepers_of(Story& story, JobId job);
Nodes all_but(const Story& story, const Nodes& these);

// Where tasks of the job are running now, in order of their starts.
Nodes runners_of(Story& story, JobId job);
std::vector<sim::Execution> starts_of(Story& story, JobId job, std::uint32_t task);
std::size_t finished_executions(Story& story, JobId job);
bool all_idle(Story& story);

// Runs until the job has ended on some running node's disk, and checks that each task has one result there.
const StoredJob& finish_anywhere(Story& story, JobId job, Duration limit = 1h);

// Whether it has the inputs, and the files of every result in its ledger.
bool has_every_file(sim::Disk& disk, const JobSpec& spec);

// All the job's keepers have the same results.
void check_keepers_agree(Story& story, JobId job);

// Asks again for as long as the refusal is a passing one, up to two minutes.
Reply::Body insist(Story& story, std::size_t node, const Request::Body& request);

// Follows a job as `potluck wait` does.
struct Waiter {
  // Takes all that is there now, and returns how many results that was.
  std::size_t catch_up(Story& story, std::size_t node);

  JobId job{};
  Editions taken;
  std::map<Task, Result> results;
  JobStatus status;
};

}  // namespace potluck::test
