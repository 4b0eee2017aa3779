// A task that saves its state moves from node to node, and loses little on the way.

#include <algorithm>

#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

// Tasks of ten minutes, which save their state every minute.
JobId submit_saving(Story& story, std::uint32_t tasks, std::uint64_t checkpoint_size) {
  story.twist = [checkpoint_size](sim::Machine&, const Launch&, sim::Behaviour& task) {
    task.saves_every = 1min;
    task.checkpoint_size = checkpoint_size;
  };
  JobSpec spec = story.bag(tasks, 10min);
  spec.checkpoints = true;
  return story.submit(0, spec);
}

double seconds_worked(Story& story, JobId job) {
  Duration work{};
  for (const sim::Execution& each : story.executions(job)) work += each.work;
  return to_seconds(work);
}

TEST_CASE("a task whose node dies loses only the work since its last checkpoint") {
  for (const std::uint64_t size : {100, 2'000'000}) {
    for (const bool lead_too : {false, true}) {
      INFO(size, " bytes; the lead dies too: ", lead_too);
      Story story;
      add_boss_and(story, 4);
      const JobId job = submit_saving(story, 1, size);
      story.run_for(200s);
      story[runners_of(story, job).at(0)].stop(Power::stopped);
      if (lead_too) story[0].stop(Power::off);
      CHECK(finish_anywhere(story, job).summary.status.succeeded == 1);
      CHECK(seconds_worked(story, job) == doctest::Approx(620).epsilon(0.001));
    }
  }
}

TEST_CASE("a node that shuts down saves its tasks first, and no work is lost") {
  for (const std::uint64_t size : {100, 2'000'000}) {
    for (const sim::NodeIndex place : {0, 1}) {
      INFO(size, " bytes; the node of start ", place);
      Story story(4, {});
      const JobId job = submit_saving(story, 2, size);
      story.run_for(200s);
      story.ask(story.executions(job).at(place).node, request::Shutdown{});
      finish_anywhere(story, job, 410s);
      CHECK(seconds_worked(story, job) == doctest::Approx(1200).epsilon(0.001));
    }
  }
}

TEST_CASE("a checkpoint outlasts a power cut of the whole pool") {
  Story story(3, {});
  const JobId job = submit_saving(story, 1, 100'000);
  story.run_for(200s);
  for (const std::size_t node : {0, 1, 2}) story[node].stop(Power::off);
  for (const std::size_t node : {2, 1, 0}) story[node].start();
  story.finish(job);
  CHECK(seconds_worked(story, job) == doctest::Approx(620).epsilon(0.001));
}

TEST_CASE("a copy starts from the latest checkpoint") {
  Story story(1, {.policy = "wqr"});
  const JobId job = submit_saving(story, 1, 100'000);
  story.run_for(200s);
  story.world().processors.set_speed(1, 10);
  story.add(1, {.policy = "wqr"});
  story.finish(job);
  CHECK(story.result(job, 1).node == story[1].id());
  const auto starts = story.executions(job);
  const auto copy = std::ranges::find(starts, sim::NodeIndex{1}, &sim::Execution::node);
  REQUIRE(copy != starts.end());
  CHECK(copy->resumes == std::optional<std::size_t>(2));
  CHECK(to_seconds(copy->work) == doctest::Approx(420));
}

TEST_CASE("old checkpoints leave the disks, and the last goes when its task ends") {
  Story story(5, {});
  const JobId job = submit_saving(story, 1, 100'000);
  story.run_for(30s);
  for (int minute = 1; minute < 10; ++minute) {
    story.run_for(1min);
    if (minute == 4) story[runners_of(story, job).at(0)].stop(Power::stopped);
    if (minute == 6) story[0].start();
    for (const sim::NodeIndex node : all_but(story, {})) CHECK(story[node].disk().count_files_of(job) <= 1);
    for (const sim::NodeIndex node : keepers_of(story, job)) CHECK(story[node].disk().count_files_of(job) == 1);
  }
  story.finish(job);
  story.run_for(5min);
  for (const sim::NodeIndex node : all_but(story, {})) {
    const sim::Disk& disk = story[node].disk();
    // A keeper that has been replaced holds on to what it had, until its copy expires.
    const bool replaced = disk.has_job(job) && !disk.job(job).summary.standing.seats(story[node].id());
    CHECK((replaced ? disk.job(job).summary.expires : disk.count_files_of(job) == 0));
  }
}

TEST_CASE("a task whose checkpoint is on no disk starts from the beginning") {
  Story story;
  add_boss_and(story, 2);
  const JobId job = submit_saving(story, 1, 100'000);
  story.run_for(200s);
  story[runners_of(story, job).at(0)].stop(Power::off);
  for (const std::size_t node : {0, 1, 2}) story[node].disk().drop(job);
  story.finish(job);
  CHECK(story.result(job, 1).succeeded());
  CHECK(seconds_worked(story, job) == doctest::Approx(800).epsilon(0.001));
}

}  // namespace
}  // namespace potluck::test
