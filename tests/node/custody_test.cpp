// One result per task, whatever happens to the nodes.

#include <algorithm>
#include <ranges>

#include "protocol/text.hpp"
#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

// A mixed pool through random faults, and then calm. Returns all that ran, to compare runs by.
std::string churn(std::uint64_t seed) {
  const std::vector<std::string> policies{"adaptive",        "sender", "receiver", "symmetric",
                                          "random-stealing", "crs",    "k-site",   "wqr"};
  Random random(seed);
  Story story(seed);
  const std::size_t nodes = 2 + random.below(6);
  const bool mixed = random.below(2) == 0;
  for (std::size_t node = 0; node < nodes; ++node) {
    story.add(1, {static_cast<std::uint32_t>(1 + random.below(3)),
                  policies[(mixed ? random.next() : seed) % policies.size()], random.below(3) == 0 ? "far" : "home"});
  }
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    const auto number = std::to_underlying(launch.task);
    if (number % 7 == 0) task.work *= 40;
    if (number % 11 == 0) task.out.resize(20'000, 'x');
  };
  std::vector<JobId> jobs;
  for (int step = 0; step < 40; ++step) {
    sim::Machine& machine = story[random.below(nodes)];
    const std::uint64_t action = random.below(8);
    if (machine.power() != Power::running) {
      machine.start();
    } else if (action < 3) {
      jobs.push_back(story.submit(machine.index(), static_cast<std::uint32_t>(1 + random.below(action == 0 ? 3 : 150)),
                                  1ms * (1 + random.below(action == 1 ? 5 : 200))));
    } else if (action < 5) {
      machine.stop(action == 3 ? Power::stopped : Power::off);
    } else if (action < 7) {
      story.block(machine.index(), static_cast<sim::NodeIndex>(random.below(nodes)));
    } else {
      story.heal();
    }
    story.run_for(1ms * random.below(random.below(2) == 0 ? 20 : 3000));
  }
  story.heal();
  for (std::size_t node = 0; node < nodes; ++node) {
    if (story[node].power() != Power::running) story[node].start();
  }
  for (const JobId job : jobs) story.finish(job);
  story.run_for(10min);
  std::string history;
  for (std::size_t node = 0; node < nodes; ++node) CHECK(story[node].node().idle());
  for (const sim::Execution& each : story.executions()) {
    history += sprint("{} {} {};", each.node, std::to_underlying(each.task), each.started.time_since_epoch().count());
  }
  return history;
}

TEST_CASE("a killed holder's tasks run elsewhere at once") {
  Story story(4, {});
  const JobId job = story.submit(0, 40, 1s);
  story.run_for(2500ms);
  story[2].stop(Power::stopped);
  CHECK(story.finish(job) < 11s);
  CHECK(story.executions(job).size() == 41);
  CHECK(std::ranges::count(std::views::values(story.ledger(job).results), Attempt{2}, &Result::attempt) == 1);
}

TEST_CASE(
    "a silent holder is given up after three seconds if its tasks are short, and within a minute if they are long") {
  for (const auto& [work, least, most] : {std::tuple<Duration, Duration, Duration>(1s, 2s, 3500ms), {2h, 30s, 61s}}) {
    Story story(2, {});
    const JobId job = story.submit(0, 4, work);
    story.run_for(work / 2);
    story[1].stop(Power::off);
    const Instant stopped = story.now();
    REQUIRE(story.run_until([&] { return story.log_of(0).contains("took back 2 tasks from n1"); }, most));
    CHECK(story.now() - stopped > least);
    story.finish(job, 10h);
  }
}

TEST_CASE("a long task on a quiet node is left alone") {
  Story story(3, {});
  const JobId job = story.submit(0, 3, 3h);
  story.finish(job, 4h);
  CHECK(story.executions(job).size() == 3);
}

TEST_CASE("C1: a node killed between a task's end and its report costs a rerun, and no more") {
  Story story(2, {});
  const JobId job = story.submit(0, 6, 1s);
  std::size_t victim = 1;
  SUBCASE("a holder") {}
  SUBCASE("the origin") { victim = 0; }
  story.world().sabotage = [&](sim::Machine& machine, Effects& effects) {
    const auto ended_here = [victim](const sim::Execution& each) { return each.node == victim && each.finished(); };
    if (machine.index() == victim && std::ranges::any_of(story.executions(), ended_here)) effects = {.exit = true};
  };
  REQUIRE(story.run_until([&] { return story[victim].power() == Power::stopped; }, 2s));
  story.world().sabotage = nullptr;
  story[victim].start();
  story.finish(job);
  CHECK(finished_executions(story, job) == 7);
}

TEST_CASE("a killed origin resumes, and what holders did meanwhile counts") {
  Story story(4, {});
  const JobId job = story.submit(0, 10'000, 10ms);
  story.run_for(10s);
  story[0].stop(Power::stopped);
  const std::size_t kept = story.ledger(job).results.size();
  CHECK(kept > story.ledger(job).summary.status.ended());  // So the summary alone would not do.
  story.run_for(1min);
  story[0].port = 2;
  story[0].start();
  story.finish(job);
  CHECK(story.executions(job).size() < 10'020);
  CHECK(story.status(job).succeeded == 10'000);
  CHECK(story.status(job).measures.migrations >= 7500);
}

TEST_CASE("nothing is acknowledged before it is durable") {
  Story story(2, {});
  story[0].hardware.disk_latency = 10s;
  const Instant start = story.now();
  story.listen();
  story.submit(0, 2, 1s);
  CHECK(story.now() - start >= 10s);
  story.run_for(1min);
  REQUIRE(!story.sent<Ack>().empty());
  for (const Said& said : story.sent<Ack>()) CHECK(said.when - start >= 11s);
}

TEST_CASE("S1: a steal's reply is delayed while its task is reissued and stolen again") {
  Story story(3, {.policy = "random-stealing"});
  story.listen();
  const JobId job = story.submit(0, 2, 1min);
  sim::NodeIndex thief = 0;
  REQUIRE(story.run_until([&] { return !story.sent<Batch>().empty(); }, 10s));
  thief = story.sent<Batch>()[0].to;
  story.partition({0}, {thief});
  REQUIRE(story.run_until([&] { return story.starts_per_node(job).contains(3 - thief); }, 30s));
  story.heal();
  story.finish(job);
  story.run_for(10min);
  for (std::size_t node = 0; node < 3; ++node) CHECK(story[node].node().idle());
}

TEST_CASE("S1: a late result is accepted, and the rerun is stopped") {
  Story story;
  story.add(1, {.slots = 0});
  story.add(2, {});
  const JobId job = story.submit(0, 1, 1min);
  story.run_for(20s);
  const sim::NodeIndex first = story.executions(job).at(0).node;
  story.partition({0}, {first});
  story.run_for(20s);
  story.heal();
  story.finish(job);
  story.run_for(10min);
  CHECK(story.result(job, 1).node == story[first].id());
  CHECK(story.executions(job).size() == 2);
  CHECK(finished_executions(story, job) == 1);
}

TEST_CASE("tasks handed to a node that dies before it reports are taken back") {
  Story story(3, {.policy = "random-stealing"});
  story.listen();
  const JobId job = story.submit(0, 40, 10s);
  const auto receipt_between_holders = [&story] {
    const Said* last = story.transcript().empty() ? nullptr : &story.transcript().back();
    return last != nullptr && last->delivered && std::holds_alternative<Receipt>(last->message) && last->to != 0 &&
           last->from != 0;
  };
  REQUIRE(story.run_until(receipt_between_holders, 10min));
  story[story.transcript().back().from].stop(Power::off);
  story.finish(job);
}

TEST_CASE("cancelling stops every holder, also one that was out of reach") {
  Story story(3, {});
  const JobId job = story.submit(0, 1000, 1h);
  story.run_for(1s);
  story.partition({0}, {2});
  story.run_for(10s);
  CHECK(std::get<JobStatus>(story.ask(1, request::Cancel{job}, story[0].id())).state == JobState::cancelled);
  story.run_for(10s);
  story.heal();
  story.run_for(10s);
  for (std::size_t node = 0; node < 3; ++node) CHECK(story[node].node().idle());
  CHECK(finished_executions(story, job) == 0);
}

TEST_CASE("a node that leaves hands in what it has finished") {
  Story story(2, {});
  const JobId job = story.submit(0, 10, 1s);
  REQUIRE(story.run_until([&] { return finished_executions(story, job) == 2; }, 2s));
  story.ask(1, request::Shutdown{});
  story.finish(job);
  CHECK(story[1].power() == Power::stopped);
  CHECK(finished_executions(story, job) == 10);
}

TEST_CASE("one slow task holds up none of its group") {
  Story story(2, {});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    if (launch.task == Task{100}) task.work = 1h;
  };
  const JobId job = story.submit(0, 2000, 1ms);
  story.run_for(5s);
  CHECK(story.status(job).succeeded == 1999);
}

TEST_CASE("a machine that cannot start tasks fails none, and says why") {
  Story story(1, {});
  story.twist = [](sim::Machine& machine, const Launch&, sim::Behaviour& task) {
    if (machine.index() == 0) task.fault = "the disk is full";
  };
  const JobId job = story.submit(0, 10, 1s);
  story.run_for(1s);
  CHECK(story.status(job).obstacle == "n0: the disk is full");
  story.add(1, {});
  story.finish(job, 5min);
  CHECK(story.status(job).failed == 0);
}

TEST_CASE("a machine that cannot start tasks does not hold up one that can") {
  for (const char* policy : {"adaptive", "random-stealing"}) {
    INFO(std::string(policy));
    Story story(2, {.policy = policy});
    story.twist = [](sim::Machine& machine, const Launch&, sim::Behaviour& task) {
      if (machine.index() == 1) task.fault = "the disk is full";
    };
    CHECK(story.finish(story.submit(0, 20'000, 1ms)) < 23s);
  }
}

TEST_CASE("a job that no node can run waits, says what is missing, and starts when that arrives") {
  Story story(3, {});
  JobSpec spec = story.bag(10, 1s);
  spec.required = {{"gpu", "yes"}};
  const JobId job = story.submit(1, spec);
  story.run_for(10min);
  CHECK(story.status(job).state == JobState::waiting);
  CHECK_CONTAINS(story.status(job).obstacle, "gpu=yes");
  story.add(1, {.labels = {{"gpu", "yes"}}});
  CHECK(story.finish(job) < 12s);
}

TEST_CASE("a node that only dials out both works and submits") {
  Story story;
  story.add(2, {});
  story.add(1, {.listens = false});
  story.run_for(5min);
  for (const std::size_t origin : {0, 2}) {
    const JobId job = story.submit(origin, 30, 1s);
    story.finish(job);
    CHECK(story.starts_per_node(job).size() == 3);
    CHECK(story.executions(job).size() == 30);
  }
}

TEST_CASE("every job ends once the faults stop") {
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    INFO("seed ", seed);
    CHECK(!churn(seed).empty());
  }
}

TEST_CASE("a seed replays its run") {
  CHECK(churn(1000) == churn(1000));
  CHECK(churn(1000) != churn(1001));
}

}  // namespace
}  // namespace potluck::test
