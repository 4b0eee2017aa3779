// Copies of running tasks, at a job's end.

#include <algorithm>

#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

double makespan_with(std::uint32_t tasks, std::optional<sim::NodeIndex> slow) {
  Story story(slow ? 5 : 4, {});
  if (slow) story.world().processors.set_speed(*slow, 0.1);
  return to_seconds(story.finish(story.submit(0, tasks, 10s)));
}

TEST_CASE("S5: with a node that is ten times slower, a job ends no later than without it") {
  for (const std::uint32_t tasks : {6, 8, 21, 45, 100}) {
    // In a job of two rounds, the node is known to be slow only once its first task is overdue.
    const double latest = makespan_with(tasks, std::nullopt) + (tasks <= 8 ? 1 : 0.1);
    for (const sim::NodeIndex slow : {0, 3}) {
      INFO(tasks, " tasks, and n", slow, " is slow");
      CHECK(makespan_with(tasks, slow) <= latest);
    }
  }
}

TEST_CASE("S6: a task that is simply long is not killed, nor copied over and over") {
  for (const char* policy : {"adaptive", "wqr"}) {
    INFO(std::string(policy));
    Story story(6, {.policy = policy});
    story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
      if (launch.task == Task{17}) task.work = 20min;
    };
    const JobId job = story.submit(0, 60, 1s);
    story.finish(job);
    story.run_for(10s);
    const auto starts = starts_of(story, job, 17);
    CHECK(starts.size() <= 2);
    CHECK(starts.at(0).finished());
    CHECK(runners_of(story, job).empty());
  }
}

TEST_CASE("like tasks on like nodes are not copied") {
  for (const std::uint32_t tasks : {5, 13, 50}) {
    Story story(6, {});
    const JobId job = story.submit(0, tasks, 10s);
    story.finish(job);
    CHECK(story.executions(job).size() == tasks);
  }
}

TEST_CASE("a task that hangs on one node is finished by a copy, and the first is stopped") {
  Story story(4, {});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    if (launch.task == Task{9} && launch.attempt == first_attempt) task.work = 100h;
  };
  const JobId job = story.submit(0, 40, 1s);
  CHECK(story.finish(job) < 20s);
  CHECK(story.result(job, 9).attempt == Attempt{2});
  story.run_for(1s);
  CHECK(runners_of(story, job).empty());
}

TEST_CASE("wqr copies nothing while tasks wait, and runs no task on more than two nodes at once") {
  Story story(6, {.policy = "wqr"});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    task.work *= 1 + (std::to_underlying(launch.task) % 7);
  };
  const JobId job = story.submit(0, 30, 10s);
  story.finish(job);
  const auto starts = story.executions(job);
  REQUIRE(starts.size() > 30);
  for (std::size_t index = 0; index < starts.size(); ++index) {
    CHECK((starts[index].attempt == first_attempt) == (index < 30));
    CHECK(std::ranges::count(starts, starts[index].task, &sim::Execution::task) <= 2);
  }
}

TEST_CASE("wqr goes on copying under a new lead") {
  Story story(4, {.policy = "wqr"});
  story.world().processors.set_speed(2, 0.001);
  const JobId job = story.submit(0, 20, 10s);
  story.run_for(15s);
  story[0].stop(Power::stopped);
  CHECK(finish_anywhere(story, job, 3min).summary.status.succeeded == 20);
  CHECK(story.starts_per_node(job).contains(2));
}

}  // namespace
}  // namespace potluck::test
