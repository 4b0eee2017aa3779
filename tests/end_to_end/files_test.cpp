// Files to the tasks and back, with no shared file system: the submitter's node runs nothing.

#include <fcntl.h>

#include "node/cli/delivery.hpp"
#include "protocol/text.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

struct Apart : Site {
  Apart() : Site(2) { line({"up", "--slots", "0"}); }
  [[nodiscard]] std::string last_id() const { return json({"status", "--json", "last"}).at(0).at("id"); }
};

TEST_CASE_FIXTURE(Apart, "a task gets the files that its own words name, and no others") {
  for (const char* name : {"a.txt", "b.txt", "sub/c.txt", "common", "7.dat"}) write(name, Bytes(name) + "\n");
  CHECK(output({"run", "-k", "cat common {} >/dev/null; find . -type f | sort | xargs", ":::", "a.txt",
                "./sub/c.txt"}) == "./a.txt ./common\n./common ./sub/c.txt\n");
  CHECK(output({"run", "-k", "cat < {}.txt", ":::", "a", "b"}) == "a.txt\nb.txt\n");
  CHECK(output({"run", "-k", "--array", "6-7", "cat {}.dat || true"}) == "7.dat\n");
  CHECK(output({"run", "dd", "if=b.txt", "status=none"}) == "b.txt\n");
  CHECK(potluck({"run", "-k"}, "cat a.txt; ls\nls; wc -l <b.txt\n").out == "a.txt\na.txt\nb.txt\n1\n");
  CHECK(output({"run", "cat", ":::", path("sub/c.txt")}) == "sub/c.txt\n");
}

TEST_CASE_FIXTURE(Apart, "a declared directory arrives as it was, and a file from elsewhere under its own name") {
  write("model/run", "#!/bin/sh\necho ran\n");
  write("../far.txt", "far\n");
  shell(
      "chmod 755 model/run; mkdir model/empty; ln -s nowhere model/dangling; touch model/nothing; seq 500000 > "
      "model/big");
  const std::string listing = "find model -printf '%p %y %m %l\\n' | sort; cksum model/big";
  CHECK(output({"run", "--file", "model/", listing}) == shell(listing));
  CHECK(output({"run", "--file", "model", "--file", "../far.txt", "model/run; cat far.txt"}) == "ran\nfar\n");
  CHECK(!has("potluck-out"));
}

TEST_CASE_FIXTURE(Apart, "what tasks will not see, or bring back, is pointed out") {
  write("data/a.txt", "a\n");
  CHECK_CONTAINS(potluck({"run", "cat data/*.txt | wc -l"}).err, "matches files here");
  CHECK(!potluck({"run", "--file", "data", "cat data/*.txt | wc -l"}).err.contains("matches files here"));
  CHECK_CONTAINS(potluck({"run", "ls", "data"}).err, "add --file 'data'");
  CHECK_CONTAINS(potluck({"run", "echo lost > /tmp/result"}).err, "does not come back");
  output({"run", "--file", "data/a.txt", "--output", "data/a.txt", "--output", "new",
          "echo b >> data/a.txt; echo c > " + path("new")});
  CHECK(read("data/a.txt") + read("new") == "a\nb\nc\n");
}

TEST_CASE_FIXTURE(Apart, "each task finds its program on its own PATH") {
  for (const std::string version : {"1", "2", "3"}) write("../tools/" + version + "/tool", "echo " + version);
  shell("chmod -R 755 ../tools");
  line({"up", "--slots", "1", "--expose", "../tools"}, 2);
  CHECK(output({"run", "-k", "--env", "PATH=" + root() + "/tools/{}", "tool", ":::", "1", "2", "3"}) == "1\n2\n3\n");
}

TEST_CASE_FIXTURE(Apart, "a shipped program implies its architecture") {
  shell("cp /bin/echo mine");
  CHECK(output({"run", "./mine", "hello"}) == "hello\n");
  line({"up", "--label", "arch=other"}, 2);
  REQUIRE(eventually([&] { return output({"nodes", "--json"}).contains("other"); }));
  CHECK_CONTAINS(potluck({"submit", "./mine", "hello"}).err, "arch=");
}

TEST_CASE_FIXTURE(Apart, "a program that tasks cannot see is refused, until the nodes expose it") {
  write("../software/bin/greet", "#!/bin/sh\necho greetings\n");
  shell("chmod -R a+rX ../software; chmod +x ../software/bin/greet");
  testbed::Invocation invocation = at(1, {"run", "greet", "you"});
  invocation.environment = {"PATH=" + root() + "/software/bin:/usr/bin:/bin"};
  const Outcome refused = testbed::run(invocation);
  CHECK(refused.status == 2);
  CHECK_CONTAINS(refused.err, "--expose '" + root() + "/software'");
  for (const std::uint32_t node : {1, 2}) {
    line({"up", "--expose", "../software"}, node);
    REQUIRE(eventually([&] { return !output({"nodes"}, node).contains("gone"); }));
  }
  CHECK(testbed::run(invocation).out == "greetings\n");
}

TEST_CASE_FIXTURE(Apart, "outputs land here, and everything else under potluck-out") {
  write("in", "input\n");
  write("kept", "unchanged\n");
  const Outcome outcome =
      potluck({"run", "--output", "out/{}.txt", "--output", "tree{}",
               "cat kept > out/{}.txt; mkdir -p tree{}/a; seq 99999 > tree{}/a/big; ln -s a/big tree{}/link; "
               "echo {} >> in; echo '#!' > extra; chmod +x extra; touch kept",
               ":::", "1", "2"});
  CHECK(outcome.status == 0);
  CHECK(read("out/2.txt") == "unchanged\n");
  CHECK((read("tree1/link") == shell("seq 99999")));
  CHECK(read("in") == "input\n");
  CHECK(read("potluck-out/" + last_id() + "/2/in") == "input\n2\n");
  CHECK(shell("cd potluck-out/*; find . -type f | sort | xargs; test -x 1/extra") ==
        "./1/extra ./1/in ./2/extra ./2/in\n");
  CHECK_CONTAINS(outcome.err, "4 other files under potluck-out/");
}

TEST_CASE_FIXTURE(Apart, "F2: awkward file names go out and come back") {
  const Words names{"a b", "-dash", "new\nline", "$(x) 'q\"", "[a,b]", "\xff"};
  Words words{"run", "--output", "{}.copy", "cp ./{} ./{}.copy", ":::"};
  for (const Bytes& name : names) write(words.emplace_back(name), name);
  output(words);
  for (const Bytes& name : names) CHECK(read(name + ".copy") == name);
}

TEST_CASE_FIXTURE(Apart, "an output replaces only the very file that stood there") {
  write("same", "old");
  write("edited", "old");
  const std::string job =
      line({"submit", "--output", "{}", "test ! -e {} && echo new > {}", ":::", "same", "edited", "appeared"});
  write("edited", "my edit");
  write("appeared", "mine");
  const Outcome outcome = potluck({"wait", job});
  CHECK(outcome.status == 0);
  for (const char* name : {"same", "edited", "appeared"}) CHECK(read(name) == "new\n");
  CHECK(read("edited.~1~") == "my edit");
  CHECK(read("appeared.~1~") == "mine");
  CHECK_CONTAINS(outcome.err, "kept as 'edited.~1~'");
  output({"wait", job});
  CHECK(shell("ls -A | wc -l") == "5\n");
}

TEST_CASE_FIXTURE(Apart, "F10: a misspelt output fails the task, and the message lists what it made") {
  const Outcome outcome = potluck({"run", "--output", "result.txt", "touch resutl.txt"});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "did not make its output 'result.txt'; it made 'resutl.txt'");
  CHECK(potluck({"exec", "--output", "result.txt", "true"}).status == 1);

  write("result.txt", "from an earlier run");
  CHECK(potluck({"run", "--file", ".", "--output", "result.txt", "true"}).status == 1);
  CHECK(potluck({"run", "--output", "result.txt", "echo half > result.txt; false"}).status == 1);
  CHECK(read("result.txt") == "from an earlier run");
}

TEST_CASE_FIXTURE(Apart, "F4: a link out of the task's directory is not followed, and does not come back") {
  write("../secret", "the holder's");
  const std::string secret = "\"$DIR\"/secret";
  const Outcome declared = potluck({"run", "--env", "DIR=" + root(), "--output", "out", "ln -s " + secret + " out"});
  CHECK(declared.status == 1);
  CHECK_CONTAINS(declared.err, "link out of the task's directory");
  const Outcome stray =
      potluck({"run", "--env", "DIR=" + root(), "ln -s \"$DIR\" dir; ln -s ../../.. up; mkfifo pipe"});
  CHECK_CONTAINS(stray.err, "refused");
  CHECK(shell("find . ! -type d").empty());
}

TEST_CASE("F4: a forged result writes nothing outside") {
  const Site site;
  site.shell("mkdir -p ../outside potluck-out/000000000000; ln -s ../../../outside potluck-out/000000000000/2");
  const JobSpec spec;
  cli::Delivery delivery(spec, {AT_FDCWD, spec.id}, site.path(""));
  const File link{.path = "a", .kind = FileKind::link, .content = Content::of("../../../../outside")};
  CHECK_THROWS(delivery.deliver({.task = Task{1}, .files = {{.path = "../../../../outside/x"}}}));
  CHECK_THROWS(delivery.deliver({.task = Task{1}, .files = {{.path = site.root() + "/outside/x"}}}));
  CHECK_THROWS(delivery.deliver({.task = Task{1}, .files = {link, {.path = "a/x"}}}));
  CHECK_THROWS(delivery.deliver({.task = Task{2}, .files = {{.path = "x"}}}));  // Through a link that was there.
  CHECK(site.shell("ls -A ../outside").empty());
}

TEST_CASE_FIXTURE(Apart, "what could not be delivered can be delivered later, without running again") {
  const std::string job = line({"submit", "--output", "out/file", "echo $POTLUCK_ATTEMPT > out/file"});
  write("out", "in the way");
  const Outcome outcome = potluck({"wait", job});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "Nothing is lost");
  output({"wait", job, "--into", "elsewhere"});
  CHECK(read("elsewhere/out/file") == "1\n");
}

TEST_CASE_FIXTURE(Apart, "F9: a full or read-only directory is a clear error, and `wait` delivers later") {
  const std::string job = line({"submit", "--output", "big", "seq 100000 > big"});
  shell("mkdir there");
  std::vector<Fields> ended;
  for (const auto& [options, cause] : {std::pair("size=64k", "No space left"), std::pair("ro", "Read-only")}) {
    // The mount is the command's own, and ends with it.
    testbed::Invocation wait = at(1, {"wait", job, "--into", "there"});
    const std::string script = sprint("mount -t tmpfs -o {} none there && \"$@\"; echo $?; ls -A there", options);
    wait.words = Words{"unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"} + wait.words;
    const Outcome outcome = testbed::run(wait);
    CHECK(outcome.out == "1\n");
    for (const char* part : {"cannot write 'big'", cause, "Nothing is lost"}) CHECK_CONTAINS(outcome.err, part);
    if (ended.empty()) ended = results(job);
  }
  output({"wait", job, "--into", "there"});
  CHECK((read("there/big") == shell("seq 100000")));
  CHECK(results(job) == ended);
}

TEST_CASE("a node's home is never shipped with the directory that holds it") {
  const Site site(1);
  testbed::Invocation invocation = site.at(1, {"run", "--file", ".", "find", ".", "-name", "key"});
  invocation.directory = site.root();
  CHECK(testbed::output_of(invocation).empty());
}

}  // namespace
}  // namespace potluck::test
