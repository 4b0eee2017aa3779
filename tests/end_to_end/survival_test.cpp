// A job, and the command that follows it, outlive the nodes that they began with.

#include <csignal>
#include <filesystem>

#include "protocol/text.hpp"
#include "tests/support/gated_site.hpp"

namespace potluck::test {
namespace {

TEST_CASE("a job and its files outlive the node that it was submitted at") {
  const GatedSite site(4, 1);
  site.shell("head -c 3000000 /dev/urandom > input");
  const Bytes input = site.read("input");
  const std::string job = site.line({"submit", "--array", "1-8", "--output", "{}.out",
                                     "test {} = 1 || await-gate go; echo {} | cat input - > {}.out; echo {}"});
  site.shell("rm input");
  SUBCASE("killed at once") { site.kill_node(1); }
  SUBCASE("killed with a result in hand") {
    const testbed::Process follower(site.at(1, {"wait", job}));
    REQUIRE(eventually([&] { return follower.out_so_far() == "1\n"; }));
    site.kill_node(1);
  }
  SUBCASE("stopped") { CHECK(site.potluck({"down"}).err == "potluck: the node has stopped\n"); }
  site.open("go");
  CHECK(site.output({"wait", "-k", job, "--into", "there"}, 4) == numbers_to(8));
  for (int task = 1; task <= 8; ++task)
    CHECK((site.read(sprint("there/{}.out", task)) == input + sprint("{}\n", task)));
}

TEST_CASE("down hands a job over, and its tasks are not blamed for it") {
  const GatedSite site(2, 1);
  const std::string job = site.line({"submit", "--array", "1-4", "await-gate go; echo {}"});
  site.await_running(job, 2);
  site.line({"down"});
  CHECK(eventually([&] { return site.status(job, 2).at("keepers").starts_with(R"(["n2")"); }));
  CHECK_CONTAINS(site.potluck_at(2, {"down"}).err, "with no other keeper, 1 unfinished job will resume");
  site.open("go");
  site.line({"up"}, 2);
  CHECK(site.output({"wait", "-k", job}, 2) == numbers_to(4));
  for (const Fields& result : site.results(job, 2)) {
    CHECK(!result.at("history").contains("node_died"));
    CHECK(!result.at("history").contains("failed"));
  }
}

TEST_CASE("run and wait carry on when their node is killed and started again") {
  const GatedSite site(3, 4);
  const Words job{"--array", "1-4", "test {} -le 2 || await-gate go; echo {}"};
  std::uint32_t node = 1;
  Words words = Words{"run", "-k"} + job;
  SUBCASE("run") {}
  SUBCASE("wait, on another member") {
    node = 3;
    words = {"wait", "-k", site.line(Words{"submit"} + job)};
  }
  testbed::Process follower(site.at(node, words));
  REQUIRE(eventually([&] { return follower.out_so_far() == numbers_to(2); }));
  site.kill_node(node);
  site.open("go");
  site.line({"up"}, node);
  const Outcome outcome = follower.wait();
  CHECK(outcome.status == 0);
  CHECK(outcome.out == numbers_to(4));
  CHECK_CONTAINS(outcome.err, "waiting up to");
}

TEST_CASE("wait prints each output once, though a restart takes away the files that its node had borrowed") {
  const Site site(2, 2, Ports::steady);
  site.line({"up", "--keepers", "1"});
  const Bytes expected = site.output({"run", "-k", "--array", "1-3", "seq {} 100000"});
  // Its reader stalls after one byte, so `wait` is in the middle of the first output.
  site.shell("mkfifo resume");
  testbed::Invocation wait = site.at(2, {"wait", "-k", site.status("last").at("id")});
  wait.words =
      Words{"sh", "-c", R"("$@" | { dd bs=1 count=1 status=none; timeout 300 cat resume; cat; })", "sh"} + wait.words;
  testbed::Process follower(wait);
  REQUIRE(eventually([&] { return !follower.out_so_far().empty(); }));
  site.kill_node(2);
  site.line({"up"}, 2);
  site.write("resume", "");
  CHECK((follower.wait().out == expected));
}

TEST_CASE("a submission that its node dies on makes one job") {
  const Site site(2, 2, Ports::steady);
  site.shell("head -c 20000000 /dev/zero > input");
  site.signal_node(2, SIGSTOP);  // So the node cannot answer yet.
  testbed::Process run(site.at(1, {"run", "wc -c < input"}));
  SUBCASE("while the files are copied") {
    CHECK(eventually([&] { return site.has_files(1); }));
  }
  SUBCASE("once it has the job") {
    CHECK(eventually([&] { return site.potluck({"status", "last"}).status == 0; }));
  }
  site.kill_node(1);
  site.signal_node(2, SIGCONT);
  site.line({"up"});
  const Outcome outcome = run.wait();
  CHECK_MESSAGE(outcome.status == 0, outcome.err);
  CHECK(outcome.out == "20000000\n");
  CHECK(site.json({"jobs", "--json"}).size() == 1);
}

TEST_CASE("Ctrl-C while the node is down says that the job goes on") {
  const GatedSite site(1);
  testbed::Process run(site.at(1, {"run", "test {} = 1 || await-gate go; echo {}", ":::", "1", "2"}));
  REQUIRE(eventually([&] { return run.out_so_far() == "1\n"; }));
  site.kill_node(1);
  kill(run.pid(), SIGINT);
  const Outcome outcome = run.wait();
  CHECK(outcome.status == 130);
  CHECK_CONTAINS(outcome.err, "goes on, until `potluck cancel");
}

TEST_CASE("M2: every node restarts, the founder never, and the job carries on") {
  const GatedSite site(4, 1);
  // Each has written down the others' addresses once it has stopped.
  for (const std::uint32_t node : {2, 3, 4}) {
    REQUIRE(eventually([&] { return site.nodes_up(node) == 4; }));
    site.line({"down"}, node);
    site.line({"up"}, node);
  }
  const std::string job = site.line({"submit", "--array", "1-12", "await-gate go; echo {}"});
  site.await_running(job, 4);
  for (const std::uint32_t node : {1, 2, 3, 4}) site.signal_node(node, SIGSTOP);
  for (const std::uint32_t node : {1, 2, 3, 4}) site.kill_node(node);
  std::filesystem::remove_all(site.pool().home(1));
  site.open("go");
  std::vector<std::uint32_t> order{2, 3, 4};
  SUBCASE("in the order in which they joined") {}
  SUBCASE("the other way round") { order = {4, 3, 2}; }
  for (const std::uint32_t node : order) site.line({"up"}, node);
  REQUIRE(eventually([&] { return site.nodes_up(4) == 3; }));
  CHECK(site.output({"wait", "-k", job}, 4) == numbers_to(12));
}

}  // namespace
}  // namespace potluck::test
