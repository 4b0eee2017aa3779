// The commands, as a user sees them.

#include <csignal>
#include <filesystem>

#include "protocol/text.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

using namespace std::string_literals;

std::string state_of_last(const Site& site) { return site.json({"status", "--json", "last"}).at(0).at("state"); }

TEST_CASE("run needs no set-up, and opens no port") {
  const Site site;
  const Outcome outcome = site.potluck({"run", "-k", "echo", ":::", "a", "b"});
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "a\nb\n");
  CHECK(site.json({"nodes", "--json"}).at(0).at("addresses") == "[]");
}

TEST_CASE("values come from every kind of source") {
  const Site site(1);
  site.write("list", "x\r\ny\r\n\r\n");
  CHECK(site.output({"run", "-k", "echo", "::::", "list", ":::+", "1", "2"}) == "x 1\ny 2\n");
  CHECK(site.output({"run", "-k", "--array", "08-12:2", "echo", "{2}{1}", ":::", "n"}) == "n08\nn10\nn12\n");
  CHECK(site.output({"run", "-k", "--repeat", "3", "echo {#} $POTLUCK_TASK $POTLUCK_ATTEMPT $POTLUCK_NODE"}) ==
        "1 1 1 n1\n2 2 1 n1\n3 3 1 n1\n");
  CHECK(site.potluck({"run", "-k", "echo"}, "p\nq\n").out == "p\nq\n");
  CHECK(site.potluck({"run", "-k", "-0", "printf", "%s."}, "p\nq\0r\0"s).out == "p\nq.r.");
  CHECK(site.potluck({"run", "-k"}, "echo a | tr a b\necho c\n").out == "b\nc\n");
  const Outcome nothing = site.potluck({"run", "echo"}, "");
  CHECK(nothing.status == 0);
  CHECK(nothing.out.empty());
}

TEST_CASE("options end at the command") {
  const Site site(1);
  CHECK(site.output({"run", "-k", "echo", "--json", "-k", "status", "--", "[a,b]", "", "++"}) ==
        "--json -k status -- [a,b]  ++\n");
  CHECK(site.output({"run", "--env", "A=[1,2]", "--name=x", "--", "printenv", "A"}) == "[1,2]\n");
}

TEST_CASE("each task's output is printed whole, in task order on request") {
  const Site site(2, 4);
  const Bytes printed =
      site.output({"run", "-k", "sleep 0.0$((9 - {})); seq 20000 | sed s/^/{}-/", ":::", "1", "2", "3", "4", "5", "6"});
  CHECK((printed == site.shell("for n in 1 2 3 4 5 6; do seq 20000 | sed s/^/$n-/; done")));
}

TEST_CASE("F2: awkward values arrive unchanged, JSON stays valid, and tables escape them") {
  const Site site(2);
  const Words values{"a\nb", "it's \"so\"", "$(echo run)", "[a,b]", "-n", "", "\x1b[2J", "\xff\xfe"};
  Words words{"run", "-k", "--name", "odd\x1b[2J\xff", "printf '<%s>' {} | cat", ":::"};
  words.insert(words.end(), values.begin(), values.end());
  CHECK(site.output(words) == "<" + join(values, "><") + ">");

  const auto results = site.json({"results", "--json", "last"});
  REQUIRE(results.size() == values.size());
  CHECK(results[0].at("stdout") == "<a\nb>");
  CHECK(results[0].at("args") == R"(["a\nb"])");
  CHECK(!results[0].contains("stdout_base64"));
  CHECK(results[7].at("stdout_base64") == "PP/+Pg==");
  CHECK(results[7].at("args_base64") == R"(["//4="])");
  CHECK(site.json({"jobs", "--json"}).size() == 1);
  for (const Words& table : {Words{"results", "last"}, Words{"jobs"}, Words{"status", "last"}}) {
    CHECK_CONTAINS(site.output(table), "\\x1b[2J");
    CHECK(site.output(table).find_first_of("\x1b\xff") == Bytes::npos);
  }
}

TEST_CASE("failures show in the status, the summary, the results and the logs") {
  const Site site(1);
  const Outcome outcome = site.potluck({"run", "echo out {}; echo err {} >&2; exit {}", ":::", "0", "3"});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "task 2 ('3') failed on n1: exit code 3");
  CHECK_CONTAINS(outcome.err, "1 task succeeded, 1 failed");
  const Fields job = site.json({"status", "--json", "last"}).at(0);
  for (const auto& [key, value] :
       Fields{{"state", "failed"}, {"tasks", "2"}, {"succeeded", "1"}, {"failed", "1"}, {"running", "0"}}) {
    CHECK(job.at(key) == value);
  }
  const Fields result = site.json({"logs", "--json", job.at("id"), "2"}).at(0);
  for (const auto& [key, value] :
       Fields{{"task", "2"}, {"state", "failed"}, {"exit_code", "3"}, {"attempts", "1"}, {"stderr", "err 3\n"}}) {
    CHECK(result.at(key) == value);
  }
  CHECK(std::stod(result.at("started")) >= std::stod(job.at("submitted")) - 60);
  const Outcome logs = site.potluck({"logs", "last", "1"});
  CHECK(logs.out == "out 0\n");
  CHECK(logs.err == "err 0\n");
  CHECK(site.potluck({"wait", "last"}).status == 1);
  CHECK(site.potluck({"logs", "last", "3"}).status == 2);
}

TEST_CASE("exec passes on the status, leaves braces alone, and shows output as it comes") {
  const Site site(2);
  site.line({"up", "--slots", "0"});
  const Outcome outcome = site.potluck({"exec", "-c", "echo {} {1}; echo err >&2; exit 7"});
  CHECK(outcome.status == 7);
  CHECK(outcome.out == "{} {1}\n");
  CHECK(outcome.err == "err\n");
  CHECK(site.potluck({"exec", "no-such-program", "x"}).status == 127);
  CHECK((site.output({"exec", "seq", "3000000"}) == site.shell("seq 3000000")));
  CHECK(site.line({"wait", site.line({"exec", "--detach", "echo", "later"})}) == "later");

  testbed::Process live(site.at(1, {"exec", "-c", "echo early; sleep " + unique_sleep()}));
  CHECK(eventually([&] { return live.out_so_far() == "early\n"; }));
  site.line({"cancel", "last"});
  CHECK(live.wait().status == 125);
}

TEST_CASE("inside a task, exec just runs the command") {
  const Site site(1);
  std::filesystem::copy(testbed::sibling_program("potluck"), site.path("potluck"));
  CHECK(site.line({"exec", "./potluck", "exec", "-c", "echo nested"}) == "nested");
}

TEST_CASE("Ctrl-C cancels run, but only detaches wait, and losing the terminal does neither") {
  const Site site(1);
  const std::string length = unique_sleep();
  testbed::Process run(site.at(1, {"run", "sleep {}", ":::", "0", length}));
  REQUIRE(eventually([&] { return sleepers(length).size() == 1; }));
  SUBCASE("Ctrl-C") {
    kill(run.pid(), SIGINT);
    CHECK(run.wait().status == 130);
    CHECK(state_of_last(site) == "cancelled");
    CHECK(eventually([&] { return sleepers(length).empty(); }));
  }
  SUBCASE("hang-up") {
    kill(run.pid(), SIGHUP);
    run.wait();
    testbed::Process wait(site.at(1, {"wait", "--json", "last"}));
    REQUIRE(eventually([&] { return !wait.out_so_far().empty(); }));
    kill(wait.pid(), SIGINT);
    CHECK(wait.wait().status == 130);
    CHECK(state_of_last(site) == "running");
  }
}

TEST_CASE("a reader that goes away cancels run") {
  const Site site(1);
  CHECK(site.shell(join(site.pool().command(1, {"run -k --array 1-100000000 /bin/echo | head -1"}), " ")) == "1\n");
  CHECK(state_of_last(site) == "cancelled");
}

TEST_CASE("a terminal gets a progress bar with the rate and the time left") {
  const Site site(1, 1);
  const std::string command = join(site.pool().command(1, {"run --repeat 8 /bin/sleep 0.2"}), " ");
  const Bytes screen = site.shell(sprint("script -qec '{}' /dev/null", command));
  for (const char* part : {"[#", "/8 ", " left", "8 tasks succeeded", "tasks per node: n1 8"})
    CHECK_CONTAINS(screen, part);
  CHECK(!site.potluck({"run", "--repeat", "2", "sleep", "0.2"}).err.contains('\r'));
}

TEST_CASE("a task's output cannot steer a terminal") {
  const Site site(1);
  site.write("title", "\x1b]0;title\a");
  CHECK(site.output({"run", "cat", "title"}) == site.read("title"));
  CHECK_CONTAINS(site.shell(sprint("script -qec '{}' /dev/null", join(site.pool().command(1, {"logs last 1"}), " "))),
                 "\\x1b]0;title\\x07");
}

TEST_CASE("a job that nobody can run says so at once") {
  const Site site(1);
  const Outcome outcome = site.potluck({"submit", "--json", "--require", "gpu=yes", "true"});
  CHECK(parse_json(outcome.out).at(0).at("state") == "waiting");
  CHECK_CONTAINS(outcome.err, "gpu=yes");
  CHECK(site.json({"cancel", "--json", "last"}).at(0).at("state") == "cancelled");
}

TEST_CASE("bad input exits with 2, names the cause, and changes nothing") {
  const Site site;
  site.write("../outside.txt", "text");
  site.write("tool", "#!/bin/sh\n");
  site.shell(
      "chmod +x tool; ln -s ../outside.txt link; mkdir a b; touch a/x b/x; mkdir -p ../c; touch ../c/outside.txt");
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "say what to do"},
      {{"dance"}, "no command 'dance'"},
      {{"run"}, "there is no command"},
      {{"run", "--frob", "echo"}, "no option '--frob'"},
      {{"run", "--repeat", "-1", "echo"}, "--repeat must be a whole number"},
      {{"run", "--repeat"}, "--repeat"},
      {{"run", "--array", "9-1", "echo"}, "rising range"},
      {{"run", "--array", "1-100000", "--array", "1-100000", "echo"}, "split the job"},
      {{"run", "echo", "::::", "missing"}, "cannot open 'missing'"},
      {{"run", "echo", "::::", "a"}, "cannot read values from 'a'"},
      {{"run", "echo", "::::", "/dev/zero"}, "split the job"},
      {{"run", "echo", "|", "cat"}, "one shell line"},
      {{"run", "echo $(({} + 1))", ":::", "x[$(id)]"}, "whole numbers"},
      {{"run", "--array", "08-11", "echo $(({} + 1))"}, "octal"},
      {{"run", "echo", "::::", "-", "::::", "-"}, "only once"},
      {{"run", "--output", "{}", "sort <{} | tee {}", ":::", "tool"}, "Add --file 'tool'"},
      {{"run", "--output", "tool", "echo more >>tool"}, "Add --file 'tool'"},
      {{"run", "--file", "missing", "true"}, "--file 'missing'"},
      {{"run", "--file", "../outside.txt", "--file", "../c/outside.txt", "true"}, "both arrive as"},
      {{"run", "--output", "same", "touch same", ":::", "1", "2"}, "tasks 1 and 2 would both make 'same'"},
      {{"run", "--output", "{}", "touch", ":::", "d", "d/e"}, "would both make 'd'"},
      {{"run", "--output", "../up", "true"}, "under the current directory"},
      {{"run", "cat", "../outside.txt"}, "Add --file '../outside.txt'"},
      {{"run", "cat", ":::", "link"}, "add --file 'link'"},
      {{"run", "tool", "x"}, "call it './tool'"},
      {{"run", "--env", "SURELY_NOT_SET", "true"}, "not set"},
      {{"exec"}, "either a command or -c"},
      {{"up", "--slots", "two"}, "slots must be"},
      {{"up", "--listen", "nowhere"}, "HOST:PORT"},
      {{"up", "--policy", "magic"}, "choose from"},
      {{"up", "--expose", "missing"}, "no such directory"},
      {{"invite", "--expires", "5"}, "with its unit"},
      {{"invite", "--role", "king"}, "--role must be"},
      {{"join", "hello"}, "not a ticket"},
      {{"join", "potluck1abc"}, "cut short"},
      {{"status"}, "JOB is required"},
  };
  const Bytes before = site.shell("find .. | sort");
  for (const auto& [words, cause] : cases) {
    INFO(join(words, " "));
    const Outcome outcome = site.potluck(words);
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK_CONTAINS(outcome.err, cause);
  }
  CHECK(site.shell("find .. | sort") == before);
}

TEST_CASE("a wrong name among several cancels nothing") {
  const Site site(1);
  const std::string job = site.line({"submit", "sleep", unique_sleep()});
  for (const char* name : {"zzzzzzzzzzzz", "Not an id"}) CHECK(site.potluck({"cancel", job, name}).status == 2);
  CHECK(state_of_last(site) != "cancelled");
}

}  // namespace
}  // namespace potluck::test
