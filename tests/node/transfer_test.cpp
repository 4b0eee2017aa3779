// Descriptions, inputs and outputs on their way between nodes.

#include <algorithm>

#include "protocol/limits.hpp"
#include "tests/support/keeping.hpp"

namespace potluck::test {
namespace {

TEST_CASE("a description crosses each link once, and a million tasks are a few bytes") {
  Story story(6, {.policy = "random-stealing"});
  story.listen();
  story.submit(0, 1'000'000, 1h);
  story.finish(story.submit(1, 6, 1s), 10h);
  std::set<std::tuple<JobId, std::size_t, std::size_t>> described;
  for (const Said& said : story.sent<Batch>()) {
    const auto& batch = std::get<Batch>(said.message);
    CHECK(batch.tasks.ranges().size() == 1);
    if (batch.description)
      CHECK(described.emplace(batch.job, std::min(said.from, said.to), std::max(said.from, said.to)).second);
  }
  CHECK(described.size() >= 5);
}

TEST_CASE("an input reaches each holder once, and stays only with the keepers") {
  Story story(4, {.slots = 2});
  story.listen();
  const JobId job = story.submit(0, with_input(story, story.bag(80, 1s), 6 * limits::mib));
  story.finish(job);
  std::size_t bytes = 0;
  for (const Said& said : story.sent<Chunk>()) bytes += std::get<Chunk>(said.message).bytes.size();
  CHECK(bytes == 18 * limits::mib);
  story.run_for(1s);
  const Nodes keepers = keepers_of(story, job);
  for (const sim::NodeIndex keeper : keepers) CHECK(story[keeper].disk().has_files_of(job));
  CHECK(!story[all_but(story, keepers).at(0)].disk().has_files_of(job));
}

TEST_CASE("a result counts only once its files are with the lead") {
  Story story;
  story.add(1, {.slots = 0});
  story.add(2, {});
  story.twist = [](sim::Machine&, const Launch&, sim::Behaviour& task) {
    task.files = {{"big", Bytes(9 * limits::mib, 'o')}};
  };
  story.listen();
  const JobId job = story.submit(0, 1, 1s);
  REQUIRE(story.run_until(
      [&] { return !story.transcript().empty() && std::holds_alternative<Chunk>(story.transcript().back().message); },
      5s));
  sim::Machine& holder = story[story.executions(job).at(0).node];
  SUBCASE("the holder dies") { holder.stop(sim::Machine::Power::stopped); }
  SUBCASE("the file rots") {
    holder.disk().find(job, std::get<Chunk>(story.transcript().back().message).request.hash)->head.back() = 'x';
  }
  SUBCASE("the file goes") { holder.disk().drop(job); }
  story.finish(job);
  CHECK(story.executions(job).size() == 2);
  CHECK(!story[0].disk().has_partial_files());
  CHECK(story[0].disk().find(job, story.result(job, 1).files.at(0).content.hash)->head == Bytes(9 * limits::mib, 'o'));
}

TEST_CASE("F4: a result that names a file outside is refused") {
  Story story(2, {});
  story.twist = [](sim::Machine&, const Launch&, sim::Behaviour& task) { task.files = {{"../x", "data"}}; };
  const JobId job = story.submit(0, 2, 1s);
  story.finish(job);
  for (const auto& [task, result] : story.ledger(job).results) {
    CHECK_CONTAINS(result.problem, "refused");
    CHECK(result.files.empty());
  }
}

TEST_CASE("any member can find a job and follow it in task order") {
  Story story(5, {});
  const JobId job = story.submit(0, 50, 1s);
  const auto found =
      std::get<Survey>(story.ask(4, request::FindJobs{jobs_starting_with(to_string(job).substr(0, 3)).value(),
                                                      request::Scope::nearest}))
          .jobs;
  REQUIRE(found.size() == 1);
  request::Follow follow{.job = job, .order = request::Order::unbroken, .limit = 7, .patience = 5s};
  for (std::uint32_t seen = 0; seen < 50;) {
    const auto progress = std::get<Progress>(story.ask(4, follow, found[0].lead));
    REQUIRE(!progress.results.empty());
    for (const Result& result : progress.results) {
      CHECK(result.out.bytes == std::to_string(++seen));
      follow.taken.put(result.task, result.stamp);
    }
  }
}

}  // namespace
}  // namespace potluck::test
