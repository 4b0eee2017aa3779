// Keepers under strain: full or slow disks, large files, many jobs, and peers that decline.

#include <algorithm>

#include "protocol/limits.hpp"
#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

TEST_CASE("a lead that cannot store a result's files leaves the result with its holder, and says why") {
  Story story;
  add_boss_and(story, 1, {.keepers = 1});
  story.twist = [](sim::Machine&, const Launch&, sim::Behaviour& task) { task.files = {{"big", "x", limits::mib}}; };
  const JobId job = story.submit(0, 1, 10s);
  story.run_for(5s);
  story[0].hardware.disk_full = true;
  story.run_for(3min);
  CHECK_CONTAINS(story.status(job).obstacle, "n0 cannot keep the job's files");
  story[0].hardware.disk_full = false;
  story.finish(job);
  CHECK(story.executions(job).size() == 1);
}

TEST_CASE("a new lead does not run again what it is still pulling from another keeper") {
  Story story(3, {.slots = 0});
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    task.files = {{"big", std::to_string(std::to_underlying(launch.task)), 20'000}};
    if (launch.task == Task{3}) task.work = 1h;
  };
  const JobId job = story.submit(0, 3, 2s);
  const Nodes keepers = keepers_of(story, job);
  story.add(1, {.slots = 3});
  story.run_for(1s);
  story[keepers.at(1)].hardware.disk_latency = 8s;  // So it lags behind, and is slow to take in files.
  REQUIRE(story.run_until([&] { return story[keepers.at(2)].disk().job(job).results.size() == 2; }, 6s));
  story.run_for(100ms);
  story[0].stop(Power::stopped);
  story.run_for(5min);
  CHECK(keepers_of(story, job).at(0) == keepers.at(1));
  CHECK(starts_of(story, job, 1).size() + starts_of(story, job, 2).size() == 2);
}

TEST_CASE("C2: an origin gets back more jobs than one answer holds") {
  Story story(2, {});
  std::vector<JobId> jobs;
  while (jobs.size() < limits::jobs_listed_per_peer + 20) jobs.push_back(story.submit(0, 0, 1s));
  story.run_for(10s);
  story[0].stop(Power::stopped);
  story[0].disk().lose_ledgers();
  story[0].start();
  story.run_for(30s);
  CHECK(std::ranges::count_if(jobs, [&story](JobId job) { return !story[0].disk().has_job(job); }) == 0);
}

TEST_CASE("a removal reaches a keeper that was away, though the lead has gone for good") {
  Story story(3, {});
  const JobId job = story.submit(0, 3, 1s);
  story.finish(job);
  story.run_for(10s);
  story[2].stop(Power::stopped);
  REQUIRE(std::holds_alternative<Done>(insist(story, 0, request::Remove{job})));
  story.run_for(10s);
  story[0].stop(Power::off);
  story[2].start();
  story.run_for(5min);
  CHECK(story[2].disk().job(job).summary.standing.removed);
}

TEST_CASE("a site that declines a job's tasks does not claim them again at once") {
  Story story(2, {.slots = 8, .policy = "k-site"});
  story.twist = [](sim::Machine& machine, const Launch&, sim::Behaviour& task) {
    if (machine.index() == 1) task.fault = "the disk is full";
  };
  story.submit(0, 5000, 1h);
  story.run_for(5s);
  story.listen();
  story.run_for(10s);
  CHECK(story.sent<Claim>().size() < 2000);
}

TEST_CASE("a far keeper is sent results in batches") {
  Story story;
  story.add(2, {.cluster = "here"});
  story.add(1, {.slots = 0, .cluster = "there"});
  story.listen();
  story.finish(story.submit(0, 2000, 20ms));
  const auto batches_to = [&story](sim::NodeIndex node) {
    return std::ranges::count_if(story.sent<Entries>(), [node](const Said& said) {
      return said.to == node && !std::get<Entries>(said.message).page.results.empty();
    });
  };
  CHECK(batches_to(2) * 3 < batches_to(1) * 2);
}

}  // namespace
}  // namespace potluck::test
