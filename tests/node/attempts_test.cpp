// Whose fault a failure is, what it costs, and what the user can do about it.

#include <algorithm>

#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

using Cause = Setback::Cause;

void lack_program(sim::Behaviour& task) { task = {.exit_code = 127, .unstartable = true}; }

std::size_t count_of(const Result& result, Cause cause) {
  return std::ranges::count(result.history, cause, &Setback::cause);
}

// The node dies a second from now, and starts again later.
void bring_down(Story& story, sim::Machine& machine, Duration away = 20s) {
  machine.after(1s, [&story, &machine, away] {
    machine.stop(Power::stopped);
    story.world().agenda.after(away, [&machine] { machine.start(); });
  });
}

std::size_t nodes_that_started(Story& story, JobId job, std::uint32_t task) {
  std::set<sim::NodeIndex> nodes;
  for (const sim::Execution& each : starts_of(story, job, task)) nodes.insert(each.node);
  return nodes.size();
}

TEST_CASE("P7: tasks that fail on one node alone run elsewhere at no cost, and that node stops taking them") {
  for (const std::size_t broken : {0, 2}) {
    for (const bool missing : {true, false}) {
      INFO("n", broken, " lacks the program: ", missing);
      Story story(4, {.slots = 2});
      story.twist = [broken, missing](sim::Machine& machine, const Launch&, sim::Behaviour& task) {
        if (machine.index() != broken) return;
        task = {.work = 10ms, .exit_code = 1};
        if (missing) lack_program(task);
      };
      const JobId job = story.submit(0, 300, 1s);
      story.run_for(2s);
      const std::size_t tried = story.starts_per_node(job).at(broken);
      CHECK(story.finish(job) < 52s);
      CHECK(story.status(job).succeeded == 300);
      CHECK(story.starts_per_node(job).at(broken) == tried);
      CHECK_CONTAINS(story.log_of(broken), "takes no more");
      for (const auto& [task, result] : story.ledger(job).results) CHECK(count_of(result, Cause::failed) == 0);
    }
  }
}

TEST_CASE("P7: a single task whose program is missing is tried until a node has it") {
  Story story(4, {});
  story.twist = [](sim::Machine& machine, const Launch&, sim::Behaviour& task) {
    if (machine.index() != 3) lack_program(task);
  };
  const JobId job = story.submit(0, 1, 1s);
  CHECK(story.finish(job) < 5s);
  CHECK(story.result(job, 1).succeeded());
}

TEST_CASE("P7: a program that is missing everywhere fails its tasks promptly, as unstartable") {
  for (const std::size_t nodes : {1, 5}) {
    Story story(nodes, {.slots = 2});
    story.twist = [](sim::Machine&, const Launch&, sim::Behaviour& task) { lack_program(task); };
    const JobId job = story.submit(0, 200, 1s);
    CHECK(story.finish(job) < 5s);
    for (const auto& [task, result] : story.ledger(job).results) CHECK(result.ending == Ending::unstartable);
    CHECK(story.executions(job).size() < 250);
  }
}

TEST_CASE("P7: honest failures are failures, and few of them run again") {
  for (const std::uint32_t every : {1, 2, 10}) {
    for (const Duration work : {Duration(100ms), Duration(1min)}) {
      INFO("one in ", every, " fails after ", to_seconds(work), " s");
      Story story(5, {.slots = 2});
      story.twist = [every](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
        if (std::to_underlying(launch.task) % every == 0) task.exit_code = 3;
      };
      const JobId job = story.submit(0, 200, work);
      CHECK(story.finish(job) < work * 24);
      CHECK(story.status(job).failed == 200 / every);
      CHECK(story.result(job, 10).exit_code == 3);
      CHECK(story.executions(job).size() <= 220);
    }
  }
}

TEST_CASE("P8: a task that brings down its nodes fails once five distinct ones have died") {
  Story story;
  add_boss_and(story, 8);
  story.twist = [&story](sim::Machine& machine, const Launch&, sim::Behaviour&) { bring_down(story, machine); };
  const JobId job = story.submit(0, 1, 1h);
  SUBCASE("under one lead") {}
  SUBCASE("though the lead changes") {
    REQUIRE(story.run_until(
        [&] {
          return story.ledger(job).notes.contains(Task{1}) && story.ledger(job).notes.at(Task{1}).setbacks.size() == 3;
        },
        1min));
    story.run_for(100ms);
    story[0].stop(Power::stopped);
  }
  const Result& result = finish_anywhere(story, job, 30min).results.at(Task{1});
  CHECK_CONTAINS(result.problem, "nodes died within a minute of starting it");
  CHECK(count_of(result, Cause::node_died) == story.executions(job).size());
  CHECK(nodes_that_started(story, job, 1) == 5);
}

TEST_CASE("P8: the tasks that ran beside it succeed") {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    INFO("seed ", seed);
    Story story(8, {.slots = 4}, seed);
    story.twist = [&story](sim::Machine& machine, const Launch& launch, sim::Behaviour&) {
      if (launch.task == Task{2}) bring_down(story, machine);
    };
    const JobId job = story.submit(0, 100, 20s);
    const StoredJob& stored = finish_anywhere(story, job, 2h);
    CHECK(stored.summary.status.failed == 1);
    CHECK(!stored.results.at(Task{2}).succeeded());
    CHECK(nodes_that_started(story, job, 2) >= 5);
  }
}

TEST_CASE("P8: with fewer than five nodes to die, a task is not failed, and starts ever more seldom") {
  Story story;
  add_boss_and(story, 3);
  story.twist = [&story](sim::Machine& machine, const Launch&, sim::Behaviour&) { bring_down(story, machine, 1s); };
  const JobId job = story.submit(0, 1, 10s);
  story.run_for(30min);
  CHECK(story.executions(job).size() > 5);
  CHECK(story.executions(job).size() < 25);
  story.twist = nullptr;
  story.finish(job, 10min);
  CHECK(story.result(job, 1).succeeded());
}

TEST_CASE("P8: nodes that are lost after the first minute only delay the next start") {
  Story story;
  add_boss_and(story, 9);
  const JobId job = story.submit(0, 1, 10min);
  for (int loss = 0; loss < 8; ++loss) {
    story.run_for(2min);
    story[runners_of(story, job).at(0)].stop(Power::stopped);
  }
  story.finish(job);
  CHECK(story.result(job, 1).succeeded());
  CHECK(count_of(story.result(job, 1), Cause::node_lost) == 8);
  const auto starts = story.executions(job);
  CHECK(starts.at(1).started - starts.at(0).ended < 200ms);
  CHECK(starts.at(8).started - starts.at(7).ended > 10s);
}

TEST_CASE("P8: ordinary churn never fails a task") {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    INFO("seed ", seed);
    Story story(8, {.slots = 2}, seed);
    const JobId job = story.submit(0, 200, 30s);
    Random random(seed);
    for (int death = 0; death < 100; ++death) {
      sim::Machine& victim = story[random.below(8)];
      victim.stop(random.below(2) == 0 ? Power::stopped : Power::off);
      const auto storms = [&events = story.world().history.events, before = story.world().history.events] {
        return events > before + 100'000;
      };
      REQUIRE(!story.run_until(storms, 1s * (1 + random.below(15))));
      victim.start();
    }
    story.finish(job);
    CHECK(story.status(job).succeeded == 200);
  }
}

TEST_CASE("a task that fails is run again as often as `retries` allows, and its result has the history") {
  Story story(3, {});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    if (std::to_underlying(launch.attempt) < std::to_underlying(launch.task)) task.exit_code = 9;
  };
  JobSpec spec = story.bag(4, 10s);
  spec.retries = 2;
  const JobId job = story.submit(0, spec);
  story.finish(job);
  for (const std::uint32_t task : {1, 2, 3, 4}) {
    const Result& result = story.result(job, task);
    CHECK(result.succeeded() == (task < 4));
    CHECK(result.attempt == Attempt{std::min(task, 3U)});
    CHECK(count_of(result, Cause::failed) == std::min(task, 3U) - 1);
  }
  CHECK(story.result(job, 2).history.at(0).detail == "exit code 9");
  CHECK(story.ledger(job).notes.empty());
}

TEST_CASE("a lost node spends no retry, and a change of lead gives none back") {
  Story story;
  add_boss_and(story, 4);
  story.twist = [](sim::Machine&, const Launch&, sim::Behaviour& task) { task.exit_code = 1; };
  JobSpec spec = story.bag(1, 10s);
  spec.retries = 1;
  const JobId job = story.submit(0, spec);
  story.run_for(5s);
  story[runners_of(story, job).at(0)].stop(Power::stopped);
  story.run_for(15s);
  story[0].stop(Power::stopped);
  const Result& result = finish_anywhere(story, job).results.at(Task{1});
  CHECK(count_of(result, Cause::node_died) == 1);
  CHECK(count_of(result, Cause::failed) == 1);
  CHECK(finished_executions(story, job) == 2);
}

TEST_CASE("`timeout` ends each attempt that outlasts it, as the task's own failure") {
  Story story(2, {});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    if (launch.task == Task{2}) task.work = 1h;
  };
  JobSpec spec = story.bag(4, 9s);
  spec.timeout = 10s;
  spec.retries = 1;
  const JobId job = story.submit(0, spec);
  CHECK(story.finish(job) < 1min);
  CHECK(story.status(job).succeeded == 3);
  CHECK_CONTAINS(story.result(job, 2).problem, "time-out");
  CHECK(starts_of(story, job, 2).size() == 2);
}

TEST_CASE("`max_fails` stops a job, and a retry takes up the rest") {
  Story story(3, {});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    if (std::to_underlying(launch.task) % 5 == 0) task.exit_code = 1;
  };
  JobSpec spec = story.bag(300, 1s);
  spec.max_fails = 4;
  const JobId job = story.submit(0, spec);
  story.run_for(10min);
  CHECK(story.status(job).state == JobState::failed);
  CHECK(story.status(job).failed >= 4);
  CHECK(story.executions(job).size() < 40);
  CHECK(std::get<Explanation>(story.ask(1, request::Explain{job})).halt == Halt::too_many_failures);
  CHECK(all_idle(story));
  story.twist = nullptr;
  CHECK(!std::get<JobStatus>(insist(story, 0, request::Retry{job})).over());
  story.finish(job);
  CHECK(story.status(job).succeeded == 300);
}

TEST_CASE("a retry runs only what failed, keeps its history, and happens once however often it is asked for") {
  Story story(5, {});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    if (launch.task == Task{3} && launch.attempt < Attempt{3}) task.exit_code = 7;
  };
  const JobId job = story.submit(0, 20, 10s);
  story.finish(job);
  story.run_for(1h);
  Waiter waiter{job};
  waiter.catch_up(story, 0);
  const std::size_t before = story.executions(job).size();
  const sim::NodeIndex asker = all_but(story, keepers_of(story, job)).at(0);
  SUBCASE("with the origin up") {}
  SUBCASE("with the origin gone") { story[0].stop(Power::off); }
  for (const std::uint32_t seen : {0, 0, 1, 1}) {
    CHECK(std::get<JobStatus>(insist(story, asker, request::Retry{job, seen})).retried == seen + 1);
    story.run_for(1min);
    CHECK(story.executions(job).size() == before + seen + 1);
  }
  CHECK(waiter.catch_up(story, asker) == 1);
  CHECK(waiter.status.state == JobState::succeeded);
  CHECK(waiter.results.at(Task{3}).attempt == Attempt{3});
  CHECK(count_of(waiter.results.at(Task{3}), Cause::failed) == 2);
  check_keepers_agree(story, job);
}

TEST_CASE("removing a job takes its results and files from every keeper, also from one that was away") {
  Story story(5, {});
  story.twist = [](sim::Machine&, const Launch&, sim::Behaviour& task) { task.files = {{"made", task.out, 50'000}}; };
  const JobId job = story.submit(0, with_input(story, story.bag(100, 1s), 50'000));
  story.run_for(10s);
  sim::NodeIndex away = keepers_of(story, job).at(1);
  const sim::NodeIndex asker = all_but(story, keepers_of(story, job)).at(0);
  SUBCASE("while it runs") {}
  SUBCASE("after its end") { story.run_for(1h); }
  SUBCASE("after its end, with the origin away") {
    story.run_for(1h);
    away = 0;
  }
  story[away].stop(Power::off);
  CHECK(std::holds_alternative<Done>(insist(story, asker, request::Remove{job})));
  story.run_for(1h);
  const std::size_t started = story.executions(job).size();
  story[away].start();
  story.run_for(5min);
  for (const sim::NodeIndex node : all_but(story, {})) {
    INFO("on n", node);
    const sim::Disk& disk = story[node].disk();
    CHECK(!disk.has_files_of(job));
    if (disk.has_job(job)) CHECK(disk.job(job).results.empty());
    CHECK(std::get<Survey>(story.ask(node, request::FindJobs{every_job(), request::Scope::pool})).jobs.empty());
  }
  CHECK_CONTAINS(std::get<Refusal>(insist(story, away, request::Retry{job})).reason, "has been removed");
  CHECK(story.executions(job).size() == started);
  CHECK(all_idle(story));
}

TEST_CASE("an explanation says who holds what, and what has happened to a task") {
  Story story;
  add_boss_and(story, 3);
  const JobId job = story.submit(0, 3, 1h);
  story.run_for(10min);
  const sim::Execution victim = story.executions(job).at(0);
  story[victim.node].stop(Power::stopped);
  story.run_for(1min);
  const sim::NodeIndex asker = all_but(story, {0, victim.node}).at(0);
  const auto whole = std::get<Explanation>(story.ask(asker, request::Explain{job}));
  std::uint32_t held = 0;
  for (const Whereabouts& holder : whole.holders) {
    held += holder.held;
    CHECK(holder.running == (holder.node_name == "n0" ? 0 : 1));
    if (holder.running > 0) CHECK(std::chrono::round<std::chrono::minutes>(holder.longest) == 11min);
  }
  CHECK(held == 3);
  CHECK(whole.status.running == 2);
  const auto one = std::get<Explanation>(story.ask(asker, request::Explain{job, victim.task}));
  REQUIRE(one.holders.size() == 1);
  CHECK(one.holders[0].running == 0);
  REQUIRE(one.notes.size() == 1);
  CHECK(one.notes[0].setbacks.at(0).node == story[victim.node].id());
  CHECK(one.notes[0].setbacks.at(0).cause == Cause::node_lost);
  CHECK(std::get<Explanation>(story.ask(asker, request::Explain{job, Task{4}})).holders.empty());
}

}  // namespace
}  // namespace potluck::test
