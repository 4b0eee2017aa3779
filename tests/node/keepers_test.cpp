// A job outlives every node, its origin included.

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

void leave_files(sim::Machine& /*machine*/, const Launch& /*launch*/, sim::Behaviour& task) {
  task.files = {{"made", task.out, 100'000}};
}

// Each result says where it was made, so two attempts at a task differ.
void sign_output(sim::Machine& machine, const Launch& /*launch*/, sim::Behaviour& task) {
  task.out += " on " + machine.plan().name;
}

std::size_t whole_copies(Story& story, const JobSpec& spec) {
  return std::ranges::count_if(all_but(story, {}), [&](sim::NodeIndex node) {
    sim::Disk& disk = story[node].disk();
    return story[node].power() == Power::running && has_ended_on(disk, spec.id) && has_every_file(disk, spec);
  });
}

std::size_t accusations_by(Story& story, std::size_t node) {
  return std::ranges::count_if(split(story.log_of(node), '\n'), [](std::string_view line) {
    return line.starts_with("lost ") || line.contains("took back") || line.contains("took over");
  });
}

TEST_CASE("a submission is answered once two disks have the job and its inputs") {
  Story story(4, {.slots = 0});
  for (const std::size_t node : {1, 2, 3}) story[node].hardware.disk_latency = 2s;
  const JobSpec spec = with_input(story, story.bag(5, 1s), limits::mib);
  CHECK(std::get<JobStatus>(story.ask(0, request::Submit{spec})).copies >= 2);
  for (const std::size_t node : {0, 1, 2, 3}) story[node].stop(Power::off);
  CHECK(has_every_file(story[0].disk(), spec));
  CHECK(std::ranges::any_of(Nodes{1, 2, 3}, [&](auto node) { return has_every_file(story[node].disk(), spec); }));
}

TEST_CASE("with no other member in reach, a submission says that one disk has it, and is copied later") {
  Story story(3, {});
  story.partition({0}, {1, 2});
  const JobSpec spec = story.bag(1, 1h);
  CHECK(std::get<JobStatus>(story.ask(0, request::Submit{spec})).copies == 1);
  story.heal();
  story.run_for(2min);
  for (const std::size_t node : {1, 2}) CHECK(story[node].disk().has_job(spec.id));
}

TEST_CASE("a job has as many keepers as its origin asks for") {
  for (const std::uint32_t keepers : {1, 2, 3}) {
    Story story(5, {.keepers = keepers});
    const JobId job = story.submit(0, 20, 1s);
    story.finish(job);
    story.run_for(1min);
    CHECK(std::ranges::count_if(all_but(story, {}), [&](auto node) { return story[node].disk().has_job(job); }) ==
          keepers);
    CHECK(story.status(job).keepers.size() == keepers);
  }
}

TEST_CASE("the origin goes for good, and any member can follow the job and fetch its files") {
  Story story(6, {});
  story.twist = leave_files;
  const JobId job = story.submit(0, with_input(story, story.bag(40, 1s), limits::mib));
  story[0].stop(Power::off);
  CHECK(finish_anywhere(story, job).summary.status.succeeded == 40);
  story.run_for(1min);
  for (const sim::NodeIndex node : all_but(story, {0})) {
    Waiter waiter{job};
    REQUIRE(waiter.catch_up(story, node) == 40);
    CHECK(waiter.status.state == JobState::succeeded);
    const Result& result = waiter.results.at(Task{7});
    Bytes fetched;  // A node lets go of the file with the client, so this looks when the reply comes.
    story[node].ask({request::Fetch{job, blobs_of(result)}, waiter.status.lead}, [&](const Reply& /*reply*/) {
      if (const auto* file = story[node].disk().find(job, result.files.at(0).content.hash)) fetched = file->head;
    });
    story.run_for(10s);
    CHECK(fetched == "7");
  }
}

TEST_CASE("a killed lead is replaced within a second, and a frozen one within six, and little runs twice") {
  for (const auto& [power, limit] : {std::pair<Power, Duration>(Power::stopped, 1s), {Power::off, 6s}}) {
    Story story(5, {});
    const JobId job = story.submit(0, 100, 1s);
    story.run_for(5500ms);
    story[0].stop(power);
    story.run_for(limit);
    CHECK(keepers_of(story, job).at(0) != 0);
    finish_anywhere(story, job);
    CHECK(story.executions(job).size() <= 102);
  }
}

TEST_CASE("a silent keeper is replaced within two minutes") {
  Story story(6, {});
  story.twist = leave_files;
  const JobSpec spec = with_input(story, story.bag(600, 10s), limits::mib);
  const JobId job = story.submit(0, spec);
  story.run_for(1min);
  const sim::NodeIndex silent = keepers_of(story, job).at(1);
  story[silent].stop(Power::off);
  const std::size_t results = story.ledger(job).results.size();
  story.run_for(2min);
  const Nodes keepers = keepers_of(story, job);
  CHECK(keepers.size() == 3);
  for (const sim::NodeIndex keeper : keepers) {
    CHECK(keeper != silent);
    REQUIRE(has_every_file(story[keeper].disk(), spec));
    CHECK(story[keeper].disk().job(job).results.size() > results);
  }
}

TEST_CASE("so is a keeper of a finished job that the origin lacks") {
  Story story(7, {});
  story.twist = leave_files;
  const JobSpec spec = story.bag(30, 1s);
  const JobId job = story.submit(0, spec);
  story[0].stop(Power::off);
  finish_anywhere(story, job);
  story.run_for(1h);
  REQUIRE(whole_copies(story, spec) == 3);
  for (const std::size_t place : {1, 0, 2}) {
    INFO("the keeper in place ", place);
    story[keepers_of(story, job).at(place)].stop(Power::off);
    story.run_for(2min);
    CHECK(whole_copies(story, spec) == 3);
    story.run_for(10min);
  }
  story[0].start();
  story.finish(job, 5min);
  CHECK(has_every_file(story[0].disk(), spec));
}

TEST_CASE("a finished job that the origin has gets no new keepers") {
  Story story(5, {});
  const JobSpec spec = story.bag(10, 1s);
  story.finish(story.submit(0, spec));
  story.run_for(1min);
  story[keepers_of(story, spec.id).at(1)].stop(Power::off);
  story.run_for(10min);
  CHECK(whole_copies(story, spec) == 2);
}

TEST_CASE("a node that comes back after every keeper has changed finds its job") {
  Story story(8, {});
  const JobId job = story.submit(0, 400, 10s);
  story.run_for(30s);
  const Nodes first = keepers_of(story, job);
  for (const sim::NodeIndex keeper : first) {
    story[keeper].stop(Power::off);
    story.run_for(2min);
  }
  REQUIRE(std::ranges::find_first_of(first, keepers_of(story, job)) == first.end());
  SUBCASE("while it runs") {}
  SUBCASE("after its end") {
    finish_anywhere(story, job);
    story.run_for(1h);
  }
  story[0].start();
  story.finish(job);
  CHECK(story.executions(job).size() < 415);
  story.run_for(1min);
  check_keepers_agree(story, job);
}

TEST_CASE("C2: a node that has lost its database gets its jobs back from the other keepers") {
  Story story(4, {});
  story.twist = leave_files;
  const JobSpec finished = story.bag(10, 1s);
  story.finish(story.submit(0, finished));
  const JobSpec running = with_input(story, story.bag(100, 1s), limits::mib);
  story.submit(0, running);
  story.run_for(10s);
  story[0].stop(Power::stopped);
  story[0].disk().lose_ledgers();
  story[0].start();
  for (const JobSpec& spec : {finished, running}) {
    story.finish(spec.id, 2min);
    CHECK(has_every_file(story[0].disk(), spec));
  }
  CHECK(story.executions(finished.id).size() == 10);
  CHECK(story.executions(running.id).size() <= 102);
  CHECK(std::get<Survey>(story.ask(0, request::FindJobs{every_job(), request::Scope::latest})).jobs.size() == 1);
}

TEST_CASE("C2: a follower that has lost its database is filled again") {
  Story story(3, {});
  const JobId job = story.submit(0, 60, 1s);
  story.run_for(10s);
  story[1].stop(Power::stopped);
  story[1].disk().lose_ledgers();
  story[1].start();
  story.finish(job);
  story.run_for(1min);
  CHECK(keepers_of(story, job).size() == 3);
  check_keepers_agree(story, job);
}

TEST_CASE("C3: keepers' clocks jump a month forward and back, and nothing stalls, times out or expires") {
  Story story(3, {});
  const JobId earlier = story.submit(0, 3, 1s);
  story.finish(earlier);
  JobSpec spec = story.bag(30, 10s);
  spec.timeout = 15s;
  const JobId job = story.submit(0, spec);
  for (const Duration error : {Duration(30 * 24h), Duration(-30 * 24h)}) {
    for (const std::size_t node : {0, 1, 2}) {
      story[node].hardware.clock_error = error;
      story.run_for(15s);
    }
  }
  CHECK(story.finish(job) < 11s);
  CHECK(story.status(job).succeeded == 30);
  CHECK(finished_executions(story, job) == 30);
  story.run_for(2h);
  for (const std::size_t node : {0, 1, 2}) {
    CHECK(accusations_by(story, node) == 0);
    CHECK(story[node].disk().has_job(earlier));
  }
}

TEST_CASE("C4: a node sleeps for an hour, accuses nobody, and drops work that is done") {
  Story story(5, {});
  const JobId job = story.submit(0, 50, 1min);
  story.run_for(90s);
  sim::NodeIndex sleeper = 0;
  SUBCASE("the lead") {}
  SUBCASE("a follower") { sleeper = keepers_of(story, job).at(1); }
  SUBCASE("a holder") { sleeper = all_but(story, keepers_of(story, job)).at(0); }
  story[sleeper].sleep();
  story.world().processors.set_speed(sleeper, 0);
  story.run_for(1h);
  finish_anywhere(story, job, 0s);
  const std::size_t finished = finished_executions(story, job);
  story[sleeper].start();
  story.world().processors.set_speed(sleeper, 1);
  story.run_for(20s);
  CHECK(runners_of(story, job).empty());
  story.finish(job, 1min);
  story.run_for(10min);
  CHECK(finished_executions(story, job) == finished);
  CHECK_MESSAGE(accusations_by(story, sleeper) == 0, story.log_of(sleeper));
  CHECK(story.nodes_up_seen_from(sleeper) == 5);
  CHECK(all_idle(story));
  check_keepers_agree(story, job);
}

TEST_CASE("C5: a keeper's disk blocks for 30 s, and no node is given up and no task is lost") {
  Story story(4, {});
  const JobId job = story.submit(0, 240, 1s);
  story.run_for(10500ms);
  sim::NodeIndex blocked = 0;
  SUBCASE("the lead's") {}
  SUBCASE("a follower's") { blocked = keepers_of(story, job).at(1); }
  story[blocked].hardware.disk_latency = 30s;
  story.run_for(2s);
  story[blocked].hardware.disk_latency = 1ms;
  story.run_for(20s);
  CHECK(story[blocked].disk().job(job).results.size() <= 44);
  CHECK(finished_executions(story, job) >= 120);
  CHECK(story.finish(job) < 30s);
  CHECK(finished_executions(story, job) == 240);
  for (const std::size_t node : {0, 1, 2, 3}) CHECK(accusations_by(story, node) == 0);
}

TEST_CASE("M2: every node restarts, in any order, the founder never, and jobs carry on") {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    INFO("seed ", seed);
    Story story(6, {}, seed);
    const std::vector jobs{story.submit(0, 100, 1s), story.submit(3, 100, 1s)};
    story.run_for(10s);
    for (const sim::NodeIndex node : all_but(story, {})) story[node].stop(seed % 2 == 0 ? Power::off : Power::stopped);
    Random random(seed);
    for (Nodes down = all_but(story, {0}); !down.empty(); story.run_for(1s * random.below(20))) {
      std::swap(down[random.below(down.size())], down.back());
      story[down.back()].start();
      down.pop_back();
    }
    for (const JobId job : jobs) CHECK(finish_anywhere(story, job, 5min).summary.status.succeeded == 100);
    story.run_for(5min);
    for (const JobId job : jobs) check_keepers_agree(story, job);
    CHECK(story.nodes_up_seen_from(1) == 5);
    CHECK(all_idle(story));
  }
}

TEST_CASE("M3: work goes on on both sides of a partition, and ledgers and their followers converge") {
  Story story(6, {});
  story.twist = sign_output;
  const JobId job = story.submit(0, 300, 10s);
  story.run_for(25s);
  const Nodes keepers = keepers_of(story, job);
  const Nodes far{keepers.at(1), all_but(story, keepers).at(0), all_but(story, keepers).at(1)};
  story.partition(far, all_but(story, far));
  SUBCASE("it heals while both run") { story.run_for(12min); }
  SUBCASE("it heals after both have ended") { story.run_for(3h); }
  std::vector<Waiter> waiters{{job}, {job}};
  CHECK(waiters[0].catch_up(story, 0) > 200);
  CHECK(waiters[1].catch_up(story, far[1]) > 200);
  const std::vector<Waiter> before = waiters;
  story.heal();
  story.run_for(10min);
  story.finish(job, 0s);
  check_keepers_agree(story, job);
  std::size_t changed = 0;
  for (const std::size_t side : {0, 1}) {
    waiters[side].catch_up(story, side == 0 ? 0 : far[1]);
    for (const auto& [task, result] : story.ledger(job).results) {
      CHECK(waiters[side].results.at(task).out.bytes == result.out.bytes);
      changed += before[side].results.contains(task) && before[side].results.at(task).node != result.node ? 1 : 0;
    }
  }
  CHECK(changed > 100);
  CHECK(waiters[0].catch_up(story, far[1]) == 0);
  story.run_for(10s);
  CHECK(all_idle(story));
}

TEST_CASE("M3: the copies that a partition has made are set to expire once the origin has everything") {
  Story story(6, {});
  const JobId job = story.submit(0, 30, 10s);
  story.run_for(5s);
  const Nodes keepers = keepers_of(story, job);
  const Nodes far{keepers.at(1), all_but(story, keepers).at(0), all_but(story, keepers).at(1)};
  story.partition(far, all_but(story, far));
  story.run_for(1h);
  story.heal();
  story.run_for(1h);
  for (const sim::NodeIndex node : all_but(story, {})) {
    INFO("on n", node);
    CHECK(story[node].disk().job(job).summary.expires == (node != 0));
  }
}

TEST_CASE("S3: a holder that missed a cancellation stops when it hears from anyone who knows") {
  Story story(5, {});
  const JobId job = story.submit(0, 100, 1h);
  story.run_for(10s);
  const Nodes keepers = keepers_of(story, job);
  const sim::NodeIndex away = all_but(story, keepers).at(0);
  story.partition({away}, all_but(story, {away}));
  story.run_for(2min);
  CHECK(std::get<JobStatus>(story.ask(0, request::Cancel{job})).state == JobState::cancelled);
  story.run_for(10s);
  REQUIRE(runners_of(story, job) == Nodes{away});
  SUBCASE("a follower") { story[0].stop(Power::off); }
  SUBCASE("another holder") {
    for (const sim::NodeIndex keeper : keepers) story[keeper].stop(Power::off);
  }
  story.heal();
  story.run_for(3min);
  CHECK(runners_of(story, job).empty());
  CHECK(story[away].node().idle());
}

TEST_CASE("a lead that shuts down hands over its ledger, with all that it has finished") {
  Story story(3, {});
  const JobId job = story.submit(0, 60, 1s);
  story.run_for(5s);
  REQUIRE(story.run_until([&] { return finished_executions(story, job) == 18; }, 2s));
  CHECK(std::get<Survey>(story.ask(0, request::Shutdown{})).jobs.empty());
  story.run_for(1s);
  CHECK(story[0].power() == Power::stopped);
  CHECK(keepers_of(story, job).at(0) != 0);
  finish_anywhere(story, job, 30s);
  CHECK(finished_executions(story, job) == 60);
}

TEST_CASE("a node that shuts down names the jobs that nobody else can carry on") {
  Story story(1, {});
  story.finish(story.submit(0, 1, 1s));
  const JobId job = story.submit(0, 60, 1s);
  const auto stranded = std::get<Survey>(story.ask(0, request::Shutdown{})).jobs;
  REQUIRE(stranded.size() == 1);
  CHECK(stranded[0].id == job);
}

TEST_CASE("copies expire a week after the origin has everything, and never sooner") {
  Story story(2, {});
  story.twist = leave_files;
  const JobId job = story.submit(0, 10, 1s);
  SUBCASE("the origin stays") {}
  SUBCASE("the origin is away for longer than that") {
    story[0].stop(Power::off);
    story.run_for(8 * 24h);
    story[0].start();
  }
  story.finish(job);
  story.run_for(1h * (kept_hours - 1));
  CHECK(story[1].disk().has_job(job));
  story.run_for(4h);
  CHECK(!story[1].disk().has_job(job));
  CHECK(!story[1].disk().has_files_of(job));
  CHECK(Waiter{job}.catch_up(story, 1) == 10);
  CHECK(story[0].disk().count_files_of(job) == 10);
}

TEST_CASE("a finished ledger leaves memory, and is read again when it is asked for") {
  Story story(3, {});
  const JobId job = story.submit(0, 10, 1s);
  story.finish(job);
  story.run_for(1min);
  Nodes readers;
  story.world().sabotage = [&readers](sim::Machine& machine, const Effects& effects) {  // Only to look.
    for (const StoreRequest& request : effects.store) {
      if (std::holds_alternative<SelectLedger>(request.query)) readers.push_back(machine.index());
    }
  };
  story.run_for(3h);
  CHECK(readers.empty());
  for (const std::size_t node : {0, 1, 2}) {
    CHECK(story[node].disk().job(job).summary.closed);
    CHECK(Waiter{job}.catch_up(story, node) == 10);
  }
  CHECK(readers == Nodes{0, 1, 2});
}

}  // namespace
}  // namespace potluck::test
