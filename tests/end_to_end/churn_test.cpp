// A job of 5,000 tasks on eight real nodes, one of which is killed every half second.

#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "protocol/text.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

constexpr std::uint32_t churning_nodes = 8;
constexpr int churning_tasks = 5000;
constexpr Duration kill_interval = 500ms;
constexpr Duration longest_churn = 8min;

// The pool has 32 slots, so the default makes for about twenty kills, and 1 for over three hundred.
std::string churning_task_seconds() {
  const char* seconds = secure_getenv("POTLUCK_CHURN_TASK_SECONDS");
  return seconds != nullptr ? seconds : "0.05";
}

// Kills the nodes from `first` on in turn, each for half the interval, until the follower ends.
void churn(const Site& site, std::uint32_t first, const testbed::Process& follower) {
  const auto began = std::chrono::steady_clock::now();
  for (std::uint32_t kills = 0; !follower.has_ended(); ++kills) {
    const auto now = std::chrono::steady_clock::now();
    REQUIRE_MESSAGE(now - began < longest_churn, "the job does not end: ", follower.err_so_far());
    const std::uint32_t victim = first + (kills % (churning_nodes + 1 - first));
    site.kill_node(victim);
    std::this_thread::sleep_until(now + (kill_interval / 2));
    site.line({"up"}, victim);
    std::this_thread::sleep_until(now + kill_interval);
  }
}

TEST_CASE("every result is there once, and correct, though a node is killed every half second") {
  const Site site(churning_nodes, 4, Ports::steady);
  site.write("input", Bytes(100'000, 'x'));
  const std::string job = site.line({"submit", "--array", sprint("1-{}", churning_tasks),
                                     sprint("test -s input && echo {{}} && exec sleep {}", churning_task_seconds())});
  std::uint32_t first = 1;
  SUBCASE("the origin among them") {}
  SUBCASE("the origin's home is deleted") {
    site.kill_node(1);
    // Its runners may still be clearing up after themselves.
    REQUIRE(eventually([&] { return host::try_to_remove(AT_FDCWD, site.pool().home(1)); }));
    first = 2;
  }
  testbed::Process follower(site.at(first, {"wait", "--json", job}));
  REQUIRE(eventually([&] { return !follower.out_so_far().empty() || follower.has_ended(); }));
  churn(site, first, follower);
  const Outcome outcome = follower.wait();
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);

  REQUIRE(eventually(
      [&] { return site.potluck_at(churning_nodes, {"status", job}).out.contains("5000 tasks succeeded"); }));
  std::vector<Fields> followed = parse_json(outcome.out);
  std::ranges::sort(followed, {}, [](const Fields& result) { return std::stoi(result.at("task")); });
  for (const std::vector<Fields>& results : {followed, site.results(job, churning_nodes)}) {
    Bytes tasks;
    Bytes printed;
    for (const Fields& result : results) {
      tasks += result.at("task") + "\n";
      printed += result.at("stdout");
    }
    CHECK_MESSAGE((tasks == numbers_to(churning_tasks)), outcome.err);
    CHECK((printed == numbers_to(churning_tasks)));
  }
  CHECK(std::ranges::any_of(followed, [](const Fields& result) { return result.at("history").contains("node_died"); }));
}

}  // namespace
}  // namespace potluck::test
