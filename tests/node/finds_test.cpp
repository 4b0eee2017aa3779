// Rare coincidences of faults, each of which a job has to come through.

#include <sys/time.h>

#include <algorithm>
#include <csignal>

#include "protocol/codec.hpp"
#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

// A node that loops within one event never returns to the story, so only a signal can end the test.
class SpinGuard {
 public:
  SpinGuard() { set(3); }
  SpinGuard(const SpinGuard&) = delete;
  SpinGuard& operator=(const SpinGuard&) = delete;
  ~SpinGuard() {
    set(0);
    static_cast<void>(std::signal(SIGVTALRM, before_));
  }

 private:
  static void set(time_t processor_seconds) {
    const itimerval timer{.it_value = {.tv_sec = processor_seconds}};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
  }

  void (*before_)(int) = std::signal(SIGVTALRM, [](int /*signal*/) { std::abort(); });
};

void restart_after(Story& story, sim::NodeIndex node, Duration away) {
  story[node].stop(Power::stopped);
  story.run_for(away);
  story[node].start();
}

const Standing& standing_on(Story& story, sim::NodeIndex node, JobId job) {
  return story[node].disk().job(job).summary.standing;
}

void remove_through(Story& story, sim::NodeIndex node, JobId job) {
  REQUIRE(std::holds_alternative<Done>(insist(story, node, request::Remove{job})));
}

void check_removed_everywhere(Story& story, JobId job) {
  for (const sim::NodeIndex node : all_but(story, {})) {
    INFO("on n", node);
    if (story[node].disk().has_job(job)) CHECK(standing_on(story, node, job).removed);
  }
}

void fail_first_attempts(sim::Machine& /*machine*/, const Launch& launch, sim::Behaviour& task) {
  if (launch.attempt == first_attempt) task.exit_code = 1;
}

// Leads

TEST_CASE("a keeper takes over when it gets to its appointment only after the lead has restarted without the job") {
  Story story(2, {.slots = 0});
  story[0].hardware.disk_latency = 1h;
  story[1].hardware.disk_latency = 10s;
  story[1].ask({request::Submit{story.bag(1, 1s)}}, [](const Reply&) {});  // The appointment queues behind this write.
  story.run_for(10ms);
  const JobSpec spec = story.bag(1, 1s);
  story[0].ask({request::Submit{spec}}, [](const Reply&) {});
  story.run_for(100ms);
  story[0].stop(Power::off);
  story[0].hardware = story[1].hardware = {};
  story[0].start();
  story.run_for(1min);
  REQUIRE(story[1].disk().has_job(spec.id));
  story.add(1, {});
  CHECK(finish_anywhere(story, spec.id, 10min).summary.status.succeeded == 1);
}

TEST_CASE("a former keeper that knows of a live lead does not take over when a deposed one calls") {
  Story story(6, {});
  const JobId job = story.submit(0, 1, 10h);
  story.run_for(5s);
  story.partition({0}, all_but(story, {0}));
  story.run_for(5min);
  const sim::NodeIndex lead = keepers_of(story, job).at(0);
  const sim::NodeIndex former = keepers_of(story, job).at(1);
  restart_after(story, former, 2min);
  story.run_for(1min);
  REQUIRE(!standing_on(story, lead, job).seats(story[former].id()));
  story.heal();
  story.partition({0}, all_but(story, {0, former}));
  story.listen();
  story.run_for(2min);
  REQUIRE(std::ranges::count(story.sent<Appoint>(), 0, &Said::from) > 0);
  CHECK(!story.log_of(former).contains("took over"));
}

TEST_CASE("a task that nobody claims starts again though no lead lives for three seconds") {
  Story story;
  add_boss_and(story, 5);
  const JobId job = story.submit(0, 1, 1h);
  story.run_for(5s);
  story[runners_of(story, job).at(0)].stop(Power::stopped);
  for (int round = 0; round < 10; ++round) {
    restart_after(story, keepers_of(story, job).at(0), 100ms);
    story.run_for(2s);
  }
  CHECK(story.executions(job).size() > 1);
}

// Holders

TEST_CASE("a lead goes on when a holder that waits for a second suspect's permit is silent for over a minute") {
  Story story;
  add_boss_and(story, 1, {.slots = 2, .keepers = 1});
  const JobId job = story.submit(0, 2, 10min);
  story.run_for(10s);
  restart_after(story, 1, 1s);
  story.run_for(10s);
  REQUIRE(runners_of(story, job).size() == 2);
  story.listen();
  restart_after(story, 1, 1s);
  const auto asks_for_both = [](const Said& said) {
    const auto* report = std::get_if<Report>(&said.message);
    return said.delivered && report != nullptr && report->wanted.size() == 2;
  };
  REQUIRE(story.run_until([&] { return std::ranges::any_of(story.transcript(), asks_for_both); }, 1min));
  story[1].sleep();
  story.run_for(10ms);
  story[0].sleep();  // Or it would give the holder up before the minute is over.
  story.run_for(2min);
  const SpinGuard guard;
  story[0].start();
  story[1].start();
  story.finish(job);
  CHECK(story.status(job).succeeded == 2);
}

TEST_CASE("a holder that gives up its last task while it searches for its lead says so afterwards") {
  Story story;
  add_boss_and(story, 1);
  story.twist = fail_first_attempts;
  JobSpec spec = story.bag(1, 10s);
  spec.retries = 1;
  const JobId job = story.submit(0, spec);
  // Just ahead of the acknowledgement comes an answer from before the sender led, as a slow disk can bring about.
  bool misled = false;
  story.world().sabotage = [&](sim::Machine& /*machine*/, Effects& effects) {
    for (auto effect = effects.links.begin(); !misled && effect != effects.links.end(); ++effect) {
      const auto* order = std::get_if<Transmit>(&*effect);
      if (order == nullptr || order->kind != kind_of<Ack>) continue;
      Envelope envelope = decode<Envelope>(order->message).value();
      if (std::get<Ack>(envelope.body).spent.empty()) continue;
      envelope.body = Roster{.standing = standing_on(story, 0, job), .part = Part::seeks};
      effect = effects.links.insert(effect, Transmit{order->link, encode(envelope), kind_of<Roster>});
      misled = true;
    }
  };
  story.finish(job, 1min);
  CHECK(misled);
  CHECK(story.status(job).succeeded == 1);
}

TEST_CASE("a task that kills its nodes fails, though each keeper is back in time to take it again") {
  Story story(8, {});
  story.twist = [&story](sim::Machine& machine, const Launch&, sim::Behaviour&) {
    machine.after(1s, [&story, &machine] {
      machine.stop(Power::stopped);
      story.world().agenda.after(100ms, [&machine] { machine.start(); });
    });
  };
  const JobId job = story.submit(0, 1, 1h);
  CHECK_CONTAINS(finish_anywhere(story, job).results.at(Task{1}).problem, "nodes died within a minute of starting it");
}

// After the end

TEST_CASE("removing a job reaches the keepers of a lead that has given way") {
  Story story(8, {});
  const JobId job = story.submit(0, 100, 10s);
  story.run_for(5s);
  Nodes side = all_but(story, keepers_of(story, job));
  side.resize(3);
  side.push_back(0);
  story.partition(side, all_but(story, side));
  SUBCASE("while the job ran") { story.run_for(1min); }
  SUBCASE("after both had finished it") { story.run_for(20min); }
  SUBCASE("while they were away") {
    story.run_for(20min);
    for (const sim::NodeIndex node : side) {
      if (node != 0) story[node].stop(Power::off);
    }
  }
  story.heal();
  story.run_for(1h);
  remove_through(story, 0, job);
  for (const sim::NodeIndex node : side) story.bring_up(node);
  story.run_for(10min);
  check_removed_everywhere(story, job);
}

TEST_CASE("a keeper that was away hears of a retry and a removal at once") {
  Story story(4, {});
  story.twist = fail_first_attempts;
  const JobId job = story.submit(0, 1, 1s);
  story.finish(job);
  story.run_for(1min);
  const sim::NodeIndex away = keepers_of(story, job).at(1);
  story[away].stop(Power::off);
  REQUIRE(std::get<JobStatus>(insist(story, 0, request::Retry{job})).retried == 1);
  remove_through(story, 0, job);
  story[away].start();
  story.run_for(10min);
  check_removed_everywhere(story, job);
}

TEST_CASE("a job with effects that finished under another lead than its origin can be retried through that lead") {
  Story story;
  add_boss_and(story, 3);
  story.twist = fail_first_attempts;
  JobSpec spec = story.bag(1, 1min);
  spec.network = true;
  const JobId job = story.submit(0, spec);
  story.run_for(10s);
  restart_after(story, 0, 10min);
  story.run_for(10min);
  const sim::NodeIndex lead = keepers_of(story, job).at(0);
  REQUIRE(lead != 0);
  REQUIRE(std::holds_alternative<JobStatus>(story.ask(lead, request::Retry{job})));
  story.run_for(10min);
  CHECK(story.status(job).succeeded == 1);
}

TEST_CASE("a late result replaces a lost one after the job's end, however long its files take") {
  Story story;
  add_boss_and(story, 5);
  story.twist = [](sim::Machine&, const Launch&, sim::Behaviour& task) { task.files = {{"made", task.out, 100'000}}; };
  JobSpec spec = story.bag(10, 10s);
  spec.network = true;
  const JobId job = story.submit(0, spec);
  story.run_for(5s);
  const sim::NodeIndex away = all_but(story, keepers_of(story, job)).at(0);
  story.partition({away}, all_but(story, {away}));
  story.run_for(10min);
  REQUIRE(story.status(job).over());
  REQUIRE(story.status(job).lost == 1);
  story[away].hardware.disk_latency = 4s;
  story.heal();
  story.run_for(10min);
  CHECK(story.status(job).succeeded == 10);
  CHECK(story[away].node().idle());
}

// Nodes without a port

// Only n0 has a port. The origin, n1, is stopped, and n0 leads with n2 as its other keeper.
JobId submit_and_leave_without_port(Story& story) {
  story.add(1, {});
  story.add(2, {.listens = false});
  story.run_for(5s);
  const JobId job = story.submit(1, 200, 10s);
  story.run_for(5s);
  story[1].stop(Power::stopped);
  story.run_for(1min);
  REQUIRE(story[2].disk().has_job(job));
  return job;
}

TEST_CASE("an origin without a port catches up with a job whose lead has none either") {
  Story story;
  const JobId job = submit_and_leave_without_port(story);
  story.partition({0}, {2});
  story.run_for(30s);
  story.heal();
  story.run_for(2min);
  REQUIRE(keepers_of(story, job).at(0) == 2);
  SUBCASE("while it runs") {}
  SUBCASE("after its end") { story.run_for(1h); }
  const std::size_t results = story[2].disk().job(job).results.size();
  story[1].start();
  story.run_for(1min);
  CHECK(story.ledger(job).results.size() >= results);
  story.finish(job);
}

TEST_CASE("an origin without a port hears that a keeper without one has removed its finished job") {
  Story story;
  const JobId job = submit_and_leave_without_port(story);
  story[1].start();
  story.finish(job);
  story.run_for(1min);
  for (const sim::NodeIndex node : {0, 1}) story[node].stop(Power::stopped);
  remove_through(story, 2, job);
  for (const sim::NodeIndex node : {0, 1}) {
    story[node].start();
    story.run_for(10min);
  }
  check_removed_everywhere(story, job);
}

TEST_CASE("a finished job's lead summons an origin that has no port and no link to it") {
  Story story(30, {});
  story.add(1, {.listens = false});
  story.run_for(1min);
  const sim::NodeIndex origin = 30;
  const JobId job = story.submit(origin, 1, 1s);
  story.finish(job);
  story.run_for(1min);
  Nodes keepers = keepers_of(story, job);
  std::erase(keepers, origin);
  story.partition({origin}, keepers);  // It finds other neighbours.
  story.run_for(10min);
  story[origin].stop(Power::stopped);
  remove_through(story, keepers.at(0), job);
  story[origin].start();
  story.run_for(30s);
  story.heal();
  story.run_for(3min);
  check_removed_everywhere(story, job);
}

}  // namespace
}  // namespace potluck::test
