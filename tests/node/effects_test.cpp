// A task that touches the outside world never runs twice unasked.

#include <algorithm>

#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

JobId submit_with_effects(Story& story, std::uint32_t tasks, Duration work, bool rerunnable = false) {
  JobSpec spec = story.bag(tasks, work);
  spec.network = true;
  spec.rerunnable = rerunnable;
  return story.submit(0, spec);
}

std::size_t most_starts_of_a_task(Story& story, JobId job) {
  std::map<Task, std::size_t> starts;
  std::size_t most = 0;
  for (const sim::Execution& each : story.executions(job)) most = std::max(most, ++starts[each.task]);
  return most;
}

TEST_CASE("a task with effects whose node dies is lost, and runs again only when the user asks") {
  Story story;
  add_boss_and(story, 3);
  const JobId job = submit_with_effects(story, 30, 10s);
  story.run_for(5s);
  const sim::Execution victim = story.executions(job).at(0);
  story[victim.node].stop(Power::stopped);
  story.finish(job);
  CHECK(story.status(job).lost == 1);
  CHECK(story.status(job).succeeded == 29);
  CHECK(story.ledger(job).results.at(victim.task).ending == Ending::lost);
  CHECK(story.executions(job).size() == 30);
  insist(story, 0, request::Retry{job});
  story.finish(job);
  CHECK(story.status(job).succeeded == 30);
  CHECK(story.executions(job).size() == 31);
}

TEST_CASE("no task with effects starts twice, whatever befalls the nodes") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    INFO("seed ", seed);
    Story story(5, {.slots = 2}, seed);
    const JobId job = submit_with_effects(story, 300, 2s);
    Random random(seed);
    for (int fault = 0; fault < 10; ++fault) {
      const auto victim = static_cast<sim::NodeIndex>(random.below(5));
      const std::uint64_t kind = random.below(3);
      if (kind == 0) story.partition({victim}, all_but(story, {victim}));
      if (kind > 0) story[victim].stop(kind == 1 ? Power::stopped : Power::off);
      story.run_for(1ms * random.below(8000));
      kind == 0 ? story.heal() : story[victim].start();
      story.run_for(1ms * random.below(3000));
    }
    story.finish(job);
    story.run_for(5min);
    CHECK(most_starts_of_a_task(story, job) == 1);
    CHECK(story.status(job).failed == story.status(job).lost);
    CHECK(story.status(job).succeeded > 250);
  }
}

TEST_CASE("a task with effects is never copied, unless it is rerunnable") {
  for (const char* policy : {"adaptive", "wqr"}) {
    for (const bool rerunnable : {false, true}) {
      INFO(std::string(policy), "; rerunnable: ", rerunnable);
      Story story(4, {.policy = policy});
      story.world().processors.set_speed(2, 0.01);
      const JobId job = submit_with_effects(story, 20, 10s, rerunnable);
      CHECK((story.finish(job) > 999s) == !rerunnable);
      CHECK((most_starts_of_a_task(story, job) == 1) == !rerunnable);
    }
  }
}

TEST_CASE("tasks with effects start only while the origin is up") {
  Story story;
  add_boss_and(story, 3);
  const JobId job = submit_with_effects(story, 30, 10s);
  story.run_for(15s);
  story[0].stop(Power::off);
  story.run_for(1h);
  CHECK(story.executions(job).size() == 6);
  Waiter waiter{job};
  CHECK(waiter.catch_up(story, 1) == 6);
  CHECK_CONTAINS(waiter.status.obstacle, "start only while n0 is up");
  story[0].start();
  story.finish(job, 5min);
  CHECK(story.status(job).succeeded == 30);
  CHECK(story.executions(job).size() == 30);
}

TEST_CASE("a late result replaces a lost one") {
  Story story;
  add_boss_and(story, 5);
  std::uint32_t tasks = 500;
  SUBCASE("while the job runs") {}
  SUBCASE("after its end") { tasks = 10; }
  const JobId job = submit_with_effects(story, tasks, 10s);
  story.run_for(5s);
  const sim::NodeIndex away = all_but(story, keepers_of(story, job)).at(0);
  story.partition({away}, all_but(story, {away}));
  story.run_for(10min);
  Waiter waiter{job};
  waiter.catch_up(story, 0);
  CHECK(waiter.status.lost == 1);
  CHECK(waiter.status.over() == (tasks == 10));
  story.heal();
  story.run_for(1h);
  waiter.catch_up(story, 0);
  CHECK(waiter.status.state == JobState::succeeded);
  CHECK(std::ranges::all_of(waiter.results, [](const auto& entry) { return entry.second.succeeded(); }));
  CHECK(story.executions(job).size() == tasks);
  check_keepers_agree(story, job);
  CHECK(all_idle(story));
}

TEST_CASE("an origin that has lost its database starts no more tasks with effects, and calls them lost") {
  Story story;
  add_boss_and(story, 3);
  const JobId job = submit_with_effects(story, 30, 10s);
  story.run_for(15s);
  story[0].stop(Power::stopped);
  story[0].disk().lose_ledgers();
  story[0].start();
  story.run_for(10min);
  story.finish(job, 0s);
  CHECK(story.executions(job).size() == 6);
  CHECK(story.status(job).succeeded == 6);
  CHECK(story.status(job).lost == 24);
  insist(story, 0, request::Retry{job});
  story.finish(job);
  CHECK(story.status(job).succeeded == 30);
  CHECK(story.executions(job).size() == 30);
}

TEST_CASE("a node that shuts down lets its tasks with effects finish, and starts no more") {
  for (const sim::NodeIndex leaver : {0, 1}) {
    INFO("n", leaver);
    Story story(3, {});
    const JobId job = submit_with_effects(story, 9, 5min);
    story.run_for(1min);
    story.take_down(leaver, testbed::Departure::leave);
    story.run_for(3min);
    CHECK(story[leaver].power() == Power::running);
    story.run_for(2min);
    REQUIRE(story[leaver].power() == Power::stopped);
    CHECK(story.starts_per_node(job).at(leaver) == 1);
    story.bring_up(leaver);
    story.finish(job);
    CHECK(story.status(job).succeeded == 9);
    CHECK(story.executions(job).size() == 9);
  }
}

TEST_CASE("a task with effects that fails is run again if `retries` allows") {
  Story story(3, {});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    if (launch.task == Task{1} || launch.attempt == first_attempt) task.exit_code = 1;
  };
  JobSpec spec = story.bag(6, 100ms);
  spec.network = true;
  spec.retries = 1;
  const JobId job = story.submit(0, spec);
  story.finish(job);
  CHECK(story.status(job).succeeded == 5);
  CHECK(story.executions(job).size() == 12);
}

TEST_CASE("a rerunnable job goes on without its origin, and loses no task with a node") {
  Story story(4, {});
  const JobId job = submit_with_effects(story, 40, 10s, true);
  story.run_for(15s);
  story[0].stop(Power::off);
  CHECK(finish_anywhere(story, job).summary.status.succeeded == 40);
  CHECK(most_starts_of_a_task(story, job) == 2);
}

}  // namespace
}  // namespace potluck::test
