// What a task can do, and what is left when it ends. Everything that tasks try here was made by the test.

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "node/host/addresses.hpp"
#include "node/host/loop.hpp"
#include "protocol/text.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

namespace fs = std::filesystem;

// A task with a grandchild in a session of its own. Two processes sleep.
std::string with_stray_child(const std::string& length) { return sprint("(setsid sleep {0} &); sleep {0}", length); }

// Prints the name of each thing that worked. Paths come in variables, which submission does not look at.
constexpr const char* trespasser = R"(
  try() { name=$1; shift; "$@" >/dev/null 2>&1 && echo "$name"; }
  try read cat "$SITE/private"
  try write sh -c 'echo x > "$SITE/private"'
  try create touch "$SITE/new"
  try key cat "$NODE/data/key"
  try network bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$PORT"'
  try namespace unshare --user true
  try runner cat "/proc/$PPID/environ"
  ls /proc/self/fd | xargs
)";

Words trespass(const Site& site, const std::string& home, const std::string& addresses) {
  site.write("../private", "the owner's");
  return {"run",
          "--repeat",
          "1",
          "--env",
          "SITE=" + site.root(),
          "--env",
          "NODE=" + home,
          "--env",
          sprint("PORT={}", std::stoi(addresses.substr(addresses.find(':') + 1))),
          trespasser};
}

// Standard input, output and error, and the one with which `ls` reads the list.
constexpr std::string_view nothing_worked = "0 1 2 3\n";

// A port on loopback and an abstract Unix socket, for tasks to try along with the node's control socket.
class Listeners {
 public:
  Listeners() {
    sockaddr_un address{.sun_family = AF_UNIX};
    name_.copy(&address.sun_path[1], name_.size());
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name_.size());
    REQUIRE(bind(abstract_.get(), reinterpret_cast<const sockaddr*>(&address), size) == 0);
    REQUIRE(listen(abstract_.get(), SOMAXCONN) == 0);
  }

  // Its task prints the name of each thing that worked.
  [[nodiscard]] Words job(const Site& site, std::uint32_t node, bool network) const {
    site.write("../private", "the owner's");
    Words words{"run",
                "--repeat",
                "1",
                "--env",
                sprint("PORT={}", host::local_address(port_.get()).port),
                "--env",
                "NAME=" + name_,
                "--env",
                "SITE=" + site.root(),
                "--env",
                "NODE=" + site.pool().home(node),
                "perl",
                "-MIO::Socket",
                "-le",
                R"(
      print 'port' if IO::Socket::INET->new("localhost:$ENV{PORT}");
      print 'abstract' if IO::Socket::UNIX->new("\0$ENV{NAME}");
      print 'control' if IO::Socket::UNIX->new("$ENV{NODE}/data/control.sock");
      print 'read' if open FILE, "$ENV{SITE}/private";
    )"};
    if (network) words.insert(words.begin() + 1, {"--network", "--rerunnable"});
    return words;
  }

 private:
  host::Fd port_ = host::Loop().listen({"127.0.0.1", 0});
  std::string name_ = "potluck-test-" + unique_sleep();
  host::Fd abstract_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

TEST_CASE("P1: nothing survives a cancelled or finished task, and only then is the slot free") {
  const Site site(1, 1);
  const std::string length = unique_sleep();
  site.line({"submit", with_stray_child(length)});
  REQUIRE(eventually([&] { return sleepers(length).size() == 2; }));
  site.line({"cancel", "last"});
  site.line({"run", "true"});
  CHECK(sleepers(length).empty());

  site.line({"run", sprint("setsid sleep {} & sleep 0.1", length)});
  CHECK(sleepers(length).empty());
}

TEST_CASE("P2: tasks die with a killed node, and a restart clears what is left") {
  const Site site(1, 1);
  const std::string length = unique_sleep();
  site.line({"submit", "touch file; " + with_stray_child(length)});
  REQUIRE(eventually([&] { return sleepers(length).size() == 2; }));
  site.kill_node(1);
  CHECK(eventually([&] { return sleepers(length).empty(); }));
  const std::string workspaces = site.pool().home(1) + "/data/slots";
  fs::create_directories(workspaces + "/left-by-a-power-cut/task");
  site.line({"up", "--slots", "0"});
  CHECK(eventually([&] { return fs::is_empty(workspaces); }));
}

TEST_CASE("P3: a task that dies of a signal has failed, and the signal is named") {
  const Site site(1);
  const Outcome outcome = site.potluck({"run", "kill -SEGV $$"});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "killed by SIGSEGV");
  CHECK(site.json({"results", "--json", "last"}).at(0).at("signal") == "SIGSEGV");
  CHECK(site.potluck({"exec", "-c", "kill -PIPE $$"}).status == 128 + SIGPIPE);
  CHECK(!site.has("potluck-out"));
}

TEST_CASE("P4: a task's stdin is at its end") {
  CHECK(Site(1).potluck({"run", "--repeat", "2", "wc", "-c"}, "the user's own input").out == "0\n0\n");
}

TEST_CASE("P5: tasks do not see the node's environment, or the user's unless asked") {
  const Site site;
  const auto with_secret = [&site](const Words& words) {
    testbed::Invocation invocation = site.at(1, words);
    invocation.environment.emplace_back("SECRET=hunter2");
    return invocation;
  };
  testbed::Process node(with_secret({"up", "--foreground", "--listen", "127.0.0.1:0"}));
  REQUIRE(eventually([&] { return site.potluck({"nodes"}).status == 0; }));
  const Bytes seen = testbed::run(with_secret({"run", "env; cat /proc/[0-9]*/environ"})).out;
  CHECK_CONTAINS(seen, "OMP_NUM_THREADS=1");
  CHECK(!seen.contains("hunter2"));
  CHECK(testbed::run(with_secret({"run", "--env", "SECRET", "printenv", "SECRET"})).out == "hunter2\n");
  CHECK(testbed::run(with_secret({"run", "--env-all", "printenv", "SECRET"})).out == "hunter2\n");
}

TEST_CASE("a task cannot reach the owner's files, the node, or the network") {
  const Site site(1);
  const std::string addresses = site.json({"up", "--json"}).at(0).at("addresses");
  CHECK(site.potluck(trespass(site, site.pool().home(1), addresses)).out == nothing_worked);

  site.line({"up", "--expose", site.root() + "/pool"});  // Even then the node's home stays hidden.
  CHECK(site.line({"run", "--env", "NODE=" + site.pool().home(1), "ls -A \"$NODE\""}).empty());
  site.shell("ln -s pool ../by-another-name; chmod 755 ../pool/n1");
  site.line({"up", "--expose", site.root() + "/pool", "--expose", site.root() + "/by-another-name"});
  CHECK(site.line({"run", "--env", "NODE=" + site.root() + "/by-another-name/n1", "ls -A \"$NODE\""}).empty());
  // An exposed directory is read-only, and root's tasks do not own what root does.
  site.shell("cd ../pool; chmod 777 .; echo x > open; echo x > closed; chmod 666 open; chmod 600 closed");
  CHECK(site.line({"run", "--env", "DIR=" + site.root() + "/pool",
                   "cd $DIR; cat open; echo y > open || touch new || echo refused"}) == "x\nrefused");
  CHECK(site.potluck({"run", "cat", site.root() + "/pool/closed"}).status == (geteuid() == 0 ? 1 : 0));

  // Every process that it can signal is its own.
  const testbed::Process bystander({{"sleep", unique_sleep()}});
  CHECK(site.potluck({"run", sprint("kill -0 {}", bystander.pid())}).status == 1);
  CHECK(site.line({"run", "kill -KILL $PPID; kill -STOP $PPID; echo unharmed"}) == "unharmed");
}

TEST_CASE("the same holds for a node of an ordinary user" * doctest::skip(geteuid() != 0)) {
  const Site site;
  fs::copy(testbed::sibling_program("potluck"), site.root());
  site.write("../private", "");
  site.shell("chown -R 4242:4242 ..");
  const auto as_user = [&site](const Words& words) {
    testbed::Invocation invocation = site.at(1, words);
    invocation.words.front() = site.root() + "/potluck";
    invocation.words.insert(invocation.words.begin(), {"setpriv", "--reuid=4242", "--regid=4242", "--clear-groups"});
    return testbed::run(invocation);
  };
  const Fields node = parse_json(as_user({"up", "--json", "--listen", "127.0.0.1:0"}).out).at(0);
  CHECK(node.at("takes_guests") == "true");
  CHECK(as_user(trespass(site, site.pool().home(1), node.at("addresses"))).out == nothing_worked);
  const Listeners listeners;
  CHECK(as_user(listeners.job(site, 1, true)).out == "port\n");
  CHECK(as_user({"run", "--output", "d", "mkdir -p d/e; seq 99999 > d/e/f; chmod 0 d/e/f d/e d ."}).status == 0);
  CHECK((site.read("d/e/f") == site.shell("seq 99999")));
}

TEST_CASE("without namespaces a node confines what it can, and runs only its own jobs") {
  const Site site(1, 0);
  site.write("start", "echo 0 > /proc/sys/user/max_user_namespaces; exec \"$@\"");
  testbed::Invocation start =
      site.at(2, {"join", site.line({"invite"}), "--json", "--listen", "127.0.0.1:0", "--slots", "1"});
  start.words.insert(start.words.begin(), {"unshare", "--map-root-user", "sh", "-e", "start"});
  const Outcome started = testbed::run(start);
  CHECK_CONTAINS(started.err, "only partly confined");
  CHECK_CONTAINS(site.potluck({"submit", "true"}).err, "no node that is up");

  const std::string addresses = parse_json(started.out).at(0).at("addresses");
  CHECK(site.potluck_at(2, trespass(site, site.pool().home(2), addresses)).out == nothing_worked);
  const Listeners listeners;
  CHECK(site.output(listeners.job(site, 2, true), 2) == "port\n");
  CHECK(site.line({"run", "--checkpoint", "touch $POTLUCK_CHECKPOINT/state; ls $POTLUCK_CHECKPOINT"}, 2) == "state");
  const std::string length = unique_sleep();
  site.line({"submit", with_stray_child(length)}, 2);
  REQUIRE(eventually([&] { return sleepers(length).size() == 2; }));
  site.kill_node(2);
  CHECK(eventually([&] { return sleepers(length).empty(); }));
}

TEST_CASE("a guest's --network job runs where it is allowed, and gains the network and nothing else") {
  const Site site(1, 0);
  site.line({"join", site.line({"invite"}), "--listen", "127.0.0.1:0", "--slots", "1", "--exit-when-idle", "5m"}, 2);
  CHECK_CONTAINS(site.potluck({"submit", "--network", "--rerunnable", "true"}).err, "no node that is up");
  site.line({"up", "--allow-network"}, 2);
  const Listeners listeners;
  for (const bool network : {true, false, true})
    CHECK(site.output(listeners.job(site, 2, network)) == (network ? "port\n" : ""));
}

TEST_CASE("a --network task can read the resolver's settings, wherever their link leads") {
  const Site site;
  site.write("../resolver", "nameserver 127.0.0.1\n");
  site.write("start", sprint("mount -t tmpfs none /etc; ln -s {}/resolver /etc/resolv.conf; exec \"$@\"", site.root()));
  testbed::Invocation start = site.at(1, {"up", "--listen", "127.0.0.1:0", "--exit-when-idle", "5m"});
  start.words.insert(start.words.begin(), {"unshare", "--map-root-user", "--mount", "sh", "-e", "start"});
  testbed::output_of(start);
  CHECK(site.line({"run", "--network", "--rerunnable", "--env", "F=/etc/resolv.conf", "cat $F"}) ==
        "nameserver 127.0.0.1");
}

TEST_CASE("tasks have a lower priority than their node, and the limit on descriptors that it started with") {
  const Site site;
  testbed::Invocation start = site.at(1, {"up", "--listen", "127.0.0.1:0", "--exit-when-idle", "5m"});
  start.words.insert(start.words.begin(), {"prlimit", "--nofile=500:"});
  testbed::output_of(start);
  const std::string expected = sprint("{}\n500", std::min(getpriority(PRIO_PROCESS, 0) + 5, 19));
  CHECK(site.line({"run", "nice; ulimit -n"}) == expected);
  CHECK(site.line({"run", "--network", "--rerunnable", "nice; ulimit -n"}) == expected);
}

TEST_CASE("a task finds nothing of the one before it") {
  const Site site(1, 1);
  const std::string deep = "(for level in $(seq 300); do mkdir -p $D && cd $D; done)";
  const Bytes found = site.output(
      {"run", "--repeat", "3", "--env", "D=d",
       "find . $TMPDIR /dev/shm -mindepth 1; touch file /dev/shm/x; cd $TMPDIR; " + deep + "; chmod 0 d ."});
  CHECK(found.empty());
}

TEST_CASE("ordinary programs work inside") {
  const Site site(1);
  site.write("hello.cpp",
             "#include <cstdio>\n#include <thread>\nint main() { std::thread(std::puts, \"hello\").join(); }\n");
  site.write("plain", "echo no first line\n");
  site.shell("chmod +x plain");
  CHECK(site.output({"run", "c++ -pthread -o /tmp/hello hello.cpp && /tmp/hello > /dev/stdout"}) == "hello\n");
  const std::string talk_to_itself =
      "$own = IO::Socket::INET->new(LocalAddr => '127.0.0.1:7000', Listen => 1);"
      "print 'connected' if IO::Socket::INET->new('127.0.0.1:7000')";
  CHECK(site.output({"run", "--repeat", "1", "perl", "-MIO::Socket::INET", "-e", talk_to_itself}) == "connected");
  CHECK(site.output({"run", "./plain", "x"}) == "no first line\n");
}

}  // namespace
}  // namespace potluck::test
