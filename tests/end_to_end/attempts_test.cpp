// Tasks that fail, and the commands that explain, reopen and remove a job.

#include <algorithm>

#include "protocol/text.hpp"
#include "tests/support/gated_site.hpp"

namespace potluck::test {
namespace {

TEST_CASE("--retries tries again, results show each attempt, and retry runs only what failed") {
  const Site site(2);
  const Outcome outcome = site.potluck(
      {"run", "-k", "--retries", "2", "--array", "1-4", "echo $POTLUCK_ATTEMPT; test $POTLUCK_ATTEMPT -ge {}"});
  CHECK(outcome.status == 1);
  CHECK(outcome.out == "1\n2\n3\n3\n");
  CHECK_CONTAINS(outcome.err, "3 tasks succeeded, 1 failed");
  const std::string job = site.status("last").at("id");
  const std::vector<Fields> before = site.results(job);
  REQUIRE(before.size() == 4);
  CHECK(before[0].at("history") == "[]");
  CHECK(before[2].at("attempts") == "3");
  const std::vector<Fields> history = parse_json(before[2].at("history"));
  REQUIRE(history.size() == 2);
  for (const auto& [key, value] : Fields{{"attempt", "2"}, {"outcome", "failed"}, {"problem", "exit code 1"}})
    CHECK(history[1].at(key) == value);
  CHECK_CONTAINS(site.output({"results", job}), sprint("attempt 2 on {}: failed (exit code 1)", history[1].at("node")));
  for (const char* part : {"has failed", "task 4 ('4') failed on n", "attempt 2 on n", "`potluck retry"})
    CHECK_CONTAINS(site.output({"why", job}, 2), part);

  CHECK_CONTAINS(site.potluck_at(2, {"retry", job}).err, "runs 1 task again");
  CHECK(site.output({"wait", "-k", job}) == numbers_to(4));
  const std::vector<Fields> after = site.results(job);
  CHECK(std::ranges::equal(std::span(after).first(3), std::span(before).first(3)));
  CHECK(parse_json(after.at(3).at("history")).size() == 3);
  CHECK_CONTAINS(site.potluck({"retry", job}).err, "has nothing to retry");
}

TEST_CASE("P1: a task that outlasts --timeout fails, and nothing of it survives") {
  const Site site(1);
  const std::string length = unique_sleep();
  const Outcome outcome =
      site.potluck({"run", "--timeout", "200ms", "--retries", "1", sprint("(setsid sleep {0} &); sleep {0}", length)});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "longer than its time-out of 200ms");
  CHECK(site.results("last").at(0).at("attempts") == "2");
  CHECK(sleepers(length).empty());
}

TEST_CASE("--max-fails stops a job, and retry finishes it") {
  const GatedSite site(1, 1);
  const Outcome outcome = site.potluck({"run", "--max-fails", "2", "--array", "1-20",
                                        "test {} -gt 2 || test $POTLUCK_ATTEMPT = 2 && await-gate go && echo {}"});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "stopped by --max-fails");
  CHECK_CONTAINS(outcome.err, "2 failed, 18 cancelled");
  CHECK(site.line({"why", "last", "20"}) == "task 20 ('20') has no result: the job was stopped by --max-fails 2");
  site.open("go");
  CHECK_CONTAINS(site.potluck({"retry", "last"}).err, "runs 20 tasks again");
  CHECK(site.output({"wait", "-k", "last"}) == numbers_to(20));
}

TEST_CASE("why says where tasks are, and what holds a job up") {
  const GatedSite site(1, 1);
  const std::string job = site.line({"submit", "--repeat", "3", "await-gate", "go"});
  site.await_running(job, 1);
  CHECK_CONTAINS(site.output({"why", job}), "n1 holds 3 tasks and runs 1");
  CHECK_CONTAINS(site.output({"why", job, "1"}), "task 1 has been running on n1 for");
  CHECK(site.line({"why", job, "3"}) == "task 3 waits for its turn on n1");
  CHECK(parse_json(site.json({"why", "--json", job}).at(0).at("holders")).at(0).at("held") == "3");
  CHECK(site.potluck({"why", job, "4"}).status == 2);
  site.line({"cancel", job});
  CHECK_CONTAINS(site.output({"why", job}), "was cancelled");
  site.line({"submit", "--require", "gpu=yes", "true"});
  CHECK_CONTAINS(site.output({"why", "last", "1"}), "gpu=yes");
}

TEST_CASE("rm stops a job, and its files leave every home, that of a keeper that was down too") {
  const Site site(4, 1, Ports::steady);
  const std::string length = unique_sleep();
  site.shell("seq 100000 > input");
  const std::string job =
      site.line({"submit", "cat input input; sleep {}", ":::", "0", length, length, length, length});
  REQUIRE(eventually([&] { return sleepers(length).size() == 4; }));
  testbed::Process follower(site.at(4, {"wait", job}));
  REQUIRE(eventually([&] { return !follower.out_so_far().empty(); }));
  site.kill_node(1);
  CHECK_CONTAINS(site.potluck_at(2, {"rm", job}).err, "stopped and removed");
  CHECK(follower.wait().status == 1);
  CHECK(eventually([&] { return sleepers(length).empty(); }));
  REQUIRE(site.has_files(1));
  site.line({"up"});
  for (const std::uint32_t node : {1, 2, 3, 4}) {
    INFO("n", node);
    CHECK(eventually([&] { return !site.has_files(node); }));
    CHECK(site.json({"jobs", "--json"}, node).empty());
    CHECK(site.potluck_at(node, {"status", job}).status == 2);
  }
  CHECK(sleepers(length).empty());
}

TEST_CASE("P7: a program that one node lacks runs elsewhere, at no cost in retries") {
  const GatedSite site(3);
  site.line({"up", "--slots", "0"});
  site.line({"up", "--expose", ""}, 2);
  REQUIRE(eventually([&] { return site.nodes_up() == 3; }));
  const std::string job = site.line({"submit", "--repeat", "12", "await-gate", "go"});
  REQUIRE(eventually([&] { return site.log_of(2).contains("so this node takes no more"); }));
  site.open("go");
  const Outcome outcome = site.potluck({"wait", job});
  CHECK(outcome.status == 0);
  CHECK_CONTAINS(outcome.err, "tasks per node: n3 12\n");
  for (const Fields& result : site.results(job)) CHECK(!result.at("history").contains(R"("outcome":"failed")"));
}

TEST_CASE("P7: a program that every node lacks gets one message, which says what to do") {
  const Site site(3);
  for (const char* command : {"no-such-program", "true; no-such-program"}) {
    const Outcome outcome = site.potluck({"run", "--array", "1-50", command});
    CHECK(outcome.status == 1);
    CHECK_CONTAINS(outcome.err, "--expose DIR, or ship it");
    CHECK_CONTAINS(outcome.err, "50 failed");
    CHECK(outcome.err.find("failed on") == outcome.err.rfind("failed on"));
  }
}

}  // namespace
}  // namespace potluck::test
