// Each mechanism doing its own thing, in a simulated pool.

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/support/story.hpp"

namespace potluck::test {
namespace {

// Who asked whom, from a request's sending to its answer's arrival.
template <class Visit>
void follow_steals(const Story& story, Visit visit) {
  std::map<RequestId, Said> outstanding;
  for (const Said& said : story.transcript()) {
    if (const auto* request = std::get_if<StealRequest>(&said.message); request != nullptr && !said.delivered) {
      std::vector<Said> others;
      for (const auto& [id, earlier] : outstanding) {
        if (earlier.from == said.from) others.push_back(earlier);
      }
      visit(said, others);
      outstanding[request->id] = said;
    } else if (const auto* batch = std::get_if<Batch>(&said.message); batch != nullptr && said.delivered) {
      outstanding.erase(batch->answers);
    } else if (const auto* refusal = std::get_if<NoWork>(&said.message); refusal != nullptr && said.delivered) {
      outstanding.erase(refusal->answers);
    }
  }
}

void add_three_clusters(Story& story, const std::string& policy) {
  for (const char* cluster : {"a", "b", "c"}) story.add(4, {.policy = policy, .cluster = cluster});
  story.run_for(5s);
}

TEST_CASE("every policy that moves work uses the whole pool, and runs each task once") {
  for (const char* policy :
       {"adaptive", "sender", "receiver", "symmetric", "random-stealing", "crs", "k-site", "k-site:choose=random"}) {
    INFO(std::string(policy));
    Story story(8, {.slots = 2, .policy = policy});
    const JobId job = story.submit(3, 800, 2s);
    // Ideally 100 s, and 800 s alone. A receiver takes single tasks, and often misses the one node that has any.
    CHECK(story.finish(job) < (policy == std::string_view("receiver") ? 170s : 125s));
    CHECK(story.starts_per_node(job).size() == 8);
    CHECK(story.executions(job).size() == 800);
  }
}

TEST_CASE("every policy that moves work serves a submitter with no slots") {
  for (const char* policy :
       {"adaptive", "sender", "receiver", "symmetric", "random-stealing", "crs", "k-site", "wqr"}) {
    INFO(std::string(policy));
    Story story;
    story.add(1, {.slots = 0, .policy = policy});
    story.add(3, {.policy = policy});
    story.finish(story.submit(0, 1, 1s), 1min);
    story.finish(story.submit(0, 30, 1s), 2min);
  }
}

TEST_CASE("nodes with different policies work together") {
  Story story;
  for (const char* policy : {"adaptive", "sender", "receiver", "symmetric", "random-stealing", "crs", "k-site"})
    story.add(1, {.policy = policy});
  story.run_for(5s);
  for (std::size_t origin = 0; origin < story.size(); ++origin) {
    const JobId job = story.submit(origin, 140, 2s);
    story.finish(job);
    CHECK(story.starts_per_node(job).size() >= 5);
    CHECK(story.executions(job).size() == 140);
  }
}

TEST_CASE("none neither gives nor takes, whatever the others ask") {
  Story story;
  story.add(1, {.policy = "none"});
  story.add(2, {});
  const JobId own = story.submit(0, 20, 1s);
  story.finish(own);
  CHECK(story.starts_per_node(own) == std::map<std::size_t, std::size_t>{{0, 20}});
  const JobId others = story.submit(1, 20, 1s);
  story.finish(others);
  CHECK(!story.starts_per_node(others).contains(0));
}

TEST_CASE("sender probes only for a task that finds the node busy, up to its limit, and never steals") {
  Story story(6, {.policy = "sender:probes=2"});
  story.listen();
  for (std::size_t node = 0; node < 5; ++node) story.submit(node, 1, 1h);
  story.run_for(1s);
  CHECK(story.sent<Batch>().empty());

  SUBCASE("a node with room takes it") {
    for (int arrivals = 0; arrivals < 20; ++arrivals) story.submit(0, 1, 1h);
    story.run_for(1min);
    CHECK(std::ranges::count(story.executions(), 5, &sim::Execution::node) == 1);
  }
  SUBCASE("with no room anywhere it stays") {
    story.submit(5, 1, 1h);
    const JobId job = story.submit(0, 1, 1s);
    story.finish(job, 2h);
    const auto probes = story.sent<Batch>();
    REQUIRE(probes.size() == 2);
    CHECK(probes[0].to != probes[1].to);
    CHECK(story.executions(job).at(0).node == 0);
  }
  CHECK(story.sent<StealRequest>().empty());
}

TEST_CASE("the textbook receiver probes after a departure and at no other time") {
  Story story(4, {.policy = "receiver:retry=0"});
  story.listen();
  const JobId job = story.submit(0, 5, 1h);
  story.submit(1, 1, 1min);
  story.run_for(59s);
  CHECK(story.sent<StealRequest>().empty());
  story.run_for(10min);
  CHECK(story.starts_per_node(job) == std::map<std::size_t, std::size_t>{{0, 1}, {1, 1}});
  REQUIRE(story.sent<Batch>().size() == 1);
  CHECK(std::get<Batch>(story.sent<Batch>()[0].message).tasks.size() == 1);
}

TEST_CASE("symmetric both offers and asks") {
  Story story(4, {.policy = "symmetric"});
  story.listen();
  story.finish(story.submit(0, 40, 1s));
  std::set<bool> asked_for;
  for (const Said& said : story.sent<Batch>()) asked_for.insert(std::get<Batch>(said.message).answers != RequestId{});
  CHECK(asked_for.size() == 2);
}

TEST_CASE("random stealing takes half, asks one peer at a time, and moves work without the origin") {
  Story story;
  add_three_clusters(story, "random-stealing");
  story.listen();
  story.finish(story.submit(0, 1001, 1s));
  const auto batches = story.sent<Batch>();
  CHECK(std::get<Batch>(batches.at(0).message).tasks.size() == 500);
  CHECK(std::ranges::any_of(batches, [](const Said& said) { return said.from != 0 && said.to != 0; }));
  follow_steals(story,
                [](const Said& /*request*/, const std::vector<Said>& outstanding) { CHECK(outstanding.empty()); });
}

TEST_CASE("CRS has at most one wide-area request outstanding, and keeps stealing nearby meanwhile") {
  Story story;
  add_three_clusters(story, "crs");
  story.listen();
  story.finish(story.submit(0, 6000, 20ms));
  const auto is_far = [](const Said& said) { return said.from / 4 != said.to / 4; };
  std::size_t far = 0;
  std::size_t near_meanwhile = 0;
  follow_steals(story, [&](const Said& request, const std::vector<Said>& outstanding) {
    for (const Said& earlier : outstanding) CHECK(is_far(earlier) != is_far(request));
    far += is_far(request) ? 1 : 0;
    near_meanwhile += !is_far(request) && !outstanding.empty() ? 1 : 0;
  });
  CHECK(far > 12);
  CHECK(near_meanwhile > far);
}

TEST_CASE("CRS's wide-area slot is freed when the victim falls silent") {
  Story story;
  story.add(1, {.policy = "crs", .cluster = "a"});
  story.add(2, {.policy = "crs", .cluster = "b"});
  story[1].stop(sim::Machine::Power::off);
  story.run_for(30s);
  const JobId job = story.submit(2, 20, 10s);
  story.finish(job);
  CHECK(story.starts_per_node(job).contains(0));
}

TEST_CASE("K-site queues a task at K sites, runs it once, and withdraws the rest") {
  Story story;
  story.add(1, {.slots = 0, .policy = "k-site:k=3"});
  story.add(5, {.policy = "sender"});
  for (std::size_t site = 1; site <= 5; ++site) story.submit(site, 1, site * 10s);
  story.run_for(5s);
  story.listen();
  const JobId job = story.submit(0, 1, 1s);
  story.run_for(1s);
  std::set<std::size_t> sites;
  for (const Said& said : story.sent<Reservation>()) sites.insert(said.to);
  REQUIRE(sites.size() == 3);
  CHECK(story.executions(job).empty());

  story.finish(job);
  story.run_for(1min);
  REQUIRE(story.executions(job).size() == 1);
  sites.erase(story.executions(job)[0].node);
  std::set<std::size_t> withdrawn;
  for (const Said& said : story.sent<Withdrawal>()) withdrawn.insert(said.to);
  CHECK(withdrawn == sites);
  CHECK(story.sent<Claim>().size() == 1);
}

TEST_CASE("K-site grants one of several claims that race, and reserves again if its sites die") {
  Story story;
  story.add(1, {.slots = 0, .policy = "k-site:k=3"});
  story.add(3, {.policy = "k-site"});
  story.run_for(5s);
  story.listen();
  const JobId job = story.submit(0, 1, 1s);
  story.finish(job);
  CHECK(story.sent<Claim>().size() == 3);
  CHECK(story.executions(job).size() == 1);

  story.submit(0, 3, 1h);
  const JobId waiting = story.submit(0, 1, 1s);
  story.run_for(1s);
  story.add(4, {.policy = "k-site"});
  for (const std::size_t site : {1, 2, 3}) story[site].stop(sim::Machine::Power::off);
  story.finish(waiting, 3h);
}

TEST_CASE("K-site prefers the least loaded sites") {
  Story story(6, {.policy = "k-site:k=1"});
  for (int jobs = 0; jobs < 6; ++jobs) {
    story.submit(0, 1, 1h);
    story.run_for(1s);
  }
  std::set<std::size_t> busy;
  for (const sim::Execution& each : story.executions()) busy.insert(each.node);
  CHECK(busy.size() == 6);
}

TEST_CASE("an idle node copies a running task through the lead, and the first to finish wins") {
  Story story(4, {.policy = "wqr"});
  story.twist = [](sim::Machine& machine, const Launch&, sim::Behaviour& task) {
    task.work *= machine.index() == 0 ? 100 : 1;
  };
  const JobId job = story.submit(0, 1, 10s);
  CHECK(story.finish(job) < 15s);
  story.run_for(1h);
  const auto executions = story.executions(job);
  REQUIRE(executions.size() == 2);  // Not one for each idle node.
  CHECK(!executions[0].finished());
  CHECK(executions[1].attempt == Attempt{2});
  CHECK(story.result(job, 1).attempt == Attempt{2});
}

TEST_CASE("adaptive wakes a silent pool at once") {
  Story story(16, {.slots = 4});
  story.run_for(10min);
  story.listen();
  story.run_for(10min);
  CHECK(story.sent<StealRequest>().empty());
  const JobId job = story.submit(9, 3200, 100ms);
  CHECK(story.finish(job) < 5020ms);
  CHECK(story.executions(job).size() == 3200);
}

TEST_CASE("adaptive evens out unequal tasks by stealing") {
  Story story;
  add_three_clusters(story, "adaptive");
  story.twist = [](sim::Machine&, const Launch& launch, sim::Behaviour& task) {
    task.work *= launch.task <= Task{100} ? 12 : 1;
  };
  CHECK(story.finish(story.submit(0, 1200, 1s)) < 204s);  // Ideally 192; without stealing, 1200.
}

TEST_CASE("adaptive steals near first, even if there is more to be had far away") {
  Story story;
  story.add(1, {.cluster = "here"});
  story.add(1, {.policy = "random-stealing", .cluster = "here"});
  story.add(1, {.policy = "random-stealing", .cluster = "there"});
  for (std::size_t node = 0; node < 3; ++node) story.submit(node, 1, node == 0 ? 1min : 1h);
  story.run_for(1s);
  story.submit(1, 10, 1h);
  story.submit(2, 1000, 1h);
  story.listen();
  story.run_for(2min);
  CHECK(story.sent<StealRequest>().back().to == 1);
  CHECK(story.sent<Batch>().size() == 1);
}

TEST_CASE("adaptive reserves a small job on a full pool, ever more widely, so that it waits for no large one") {
  Story story(20, {});
  story.submit(0, 100'000, 10s);
  story.run_for(2s);
  story.listen();
  const JobId job = story.submit(5, 1, 1s);
  story.run_for(100ms);
  CHECK(story.sent<Reservation>().size() == 2);
  story.run_for(2s);
  CHECK(story.sent<Reservation>().size() == 12);
  CHECK(story.finish(job) < 20s);
  CHECK(story.executions(job).size() == 1);
}

TEST_CASE("S2: a thief gets whatever it can run, however late it joins") {
  for (const char* policy : {"adaptive", "random-stealing", "receiver", "k-site", "sender"}) {
    INFO(std::string(policy));
    Story story;
    story.add(1, {.policy = policy, .labels = {{"arch", "one"}}});
    JobSpec particular = story.bag(100, 1s);
    particular.required = {{"arch", "one"}};
    const JobId first = story.submit(0, particular);
    const JobId second = story.submit(0, 100, 1s);
    story.run_for(2s);
    story.add(1, {.slots = 4, .policy = policy, .labels = {{"arch", "other"}}});
    story.finish(first);
    story.finish(second);
    CHECK(!story.starts_per_node(first).contains(1));
    CHECK(story.starts_per_node(second)[1] > 50);
  }
}

}  // namespace
}  // namespace potluck::test
