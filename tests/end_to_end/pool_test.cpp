// Real nodes finding each other, sharing work, and dying.

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <filesystem>
#include <set>

#include "protocol/text.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

const Words on_loopback{"--listen", "127.0.0.1:0", "--exit-when-idle", "5m"};

host::Fd call(const Site& site, std::uint32_t node) {
  const std::string addresses = site.json({"up", "--json"}, node).at(0).at("addresses");
  const auto port = static_cast<std::uint16_t>(std::stoi(addresses.substr(addresses.find(':') + 1)));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  host::Fd connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  REQUIRE(connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  return connection;
}

TEST_CASE("three nodes checksum shipped files as sha256sum does, and each takes part") {
  const Site site(3, 1);
  site.shell(
      "mkdir data; for n in $(seq 100 159); do head -c $((n * n * 7)) /dev/urandom > data/$n.bin; done; ls data/* > "
      "list");
  const Outcome outcome = site.potluck({"run", "-k", "sleep 0.05; sha256sum {}", "::::", "list"});
  CHECK(outcome.status == 0);
  CHECK(outcome.out == site.shell("sha256sum data/*"));
  CHECK_CONTAINS(outcome.err, "60 tasks succeeded");
  CHECK_CONTAINS(outcome.err, "shipped 60 files");
  std::set<std::string> nodes;
  for (const Fields& result : site.json({"results", "--json", "last"})) nodes.insert(result.at("node"));
  CHECK(nodes == std::set<std::string>{"n1", "n2", "n3"});
  for (const std::string& node : nodes) CHECK_CONTAINS(outcome.err.substr(outcome.err.find("tasks per node")), node);
}

TEST_CASE("each policy runs a job on real nodes") {
  for (const std::string policy :
       {"none", "sender", "receiver", "symmetric", "random-stealing", "crs", "k-site", "wqr"}) {
    INFO(policy);
    const Site site;
    site.pool().up({.nodes = 3, .clusters = 2, .policy = policy, .node_options = {"--exit-when-idle", "5m"}});
    if (policy != "none") site.line({"up", "--slots", "0"});  // Every task then has to move.
    CHECK(site.output({"run", "-k", "--array", "1-40", "echo"}) == numbers_to(40));
    for (const Fields& result : site.json({"results", "--json", "last"}))
      CHECK((result.at("node") == "n1") == (policy == "none"));
  }
}

TEST_CASE("a ticket lets one node in, once, and for a time") {
  const Site site(1);
  const std::string ticket = site.line({"invite"});
  const std::string brief = site.line({"invite", "--expires", "1ms"});
  site.line(
      Words{"join", ticket, "--name", "bob", "--slots", "3", "--cluster", "home", "--label", "gpu=no"} + on_loopback,
      2);
  const Fields bob = site.json({"nodes", "--json"}, 2).at(0);
  const Fields expected{{"name", "bob"}, {"role", "member"}, {"cluster", "home"}, {"state", "up"},
                        {"slots", "3"},  {"running", "0"},   {"queued", "0"},     {"version", POTLUCK_RELEASE}};
  for (const auto& [key, value] : expected) CHECK(bob.at(key) == value);
  for (const char* key : {"id", "speed", "arch"}) CHECK(!bob.at(key).empty());

  for (const auto& [refused, reason] : {std::pair(ticket, "has been used"), std::pair(brief, "has expired")}) {
    const Outcome outcome = site.potluck_at(3, Words{"join", refused} + on_loopback);
    CHECK(outcome.status == 1);
    CHECK_CONTAINS(outcome.err, reason);
  }
  CHECK(site.pool().running_homes().size() == 2);
  CHECK(site.json({"nodes", "--json"}).size() == 2);
  CHECK(site.potluck_at(2, {"invite"}).status == 1);
}

TEST_CASE("a node that was alone keeps its results when it joins") {
  const Site site(1);
  site.line(Words{"up"} + on_loopback, 2);
  site.line({"run", "echo", "before"}, 2);
  site.line({"join", site.line({"invite"})}, 2);
  CHECK(site.line({"logs", "last", "1"}, 2) == "before");
  CHECK(site.nodes_up(2) == 2);
}

TEST_CASE("M5: half a handshake, or rubbish, ends that connection alone") {
  const Site site(2);
  const host::Fd half = call(site, 1);
  host::write_all(half.get(), Bytes("\0\x20only ten..", 12));
  const host::Fd rubbish = call(site, 1);
  host::write_all(rubbish.get(), "GET / HTTP/1.1\r\n\r\n");
  const host::Fd forged = call(site, 1);
  host::write_all(forged.get(), Bytes("\0\x20", 2) + Bytes(32, 'k') + Bytes("\0\x60", 2) + Bytes(96, 'x'));
  CHECK(site.output({"run", "-k", "--array", "1-20", "echo"}) == numbers_to(20));
  for (const char* reason :
       {"does not speak potluck's protocol", "the handshake failed", "the handshake took too long"}) {
    CHECK_MESSAGE(eventually([&] { return site.log_of(1).contains(reason); }), std::string(reason));
  }
  CHECK(host::read_all(half.get()).empty());
  CHECK(site.nodes_up() == 2);
}

TEST_CASE("C1: a killed or frozen holder's tasks run elsewhere, and each has one result") {
  const Site site(3);
  const std::string job = site.line({"submit", "--array", "1-300", "sleep 0.02; echo {}"});
  REQUIRE(eventually([&] { return site.count(job, "succeeded") > 0; }));
  int signal = SIGKILL;
  SUBCASE("killed") {}
  SUBCASE("frozen") { signal = SIGSTOP; }
  site.signal_node(2, signal);
  CHECK(site.output({"wait", "-k", job}) == numbers_to(300));
  if (signal == SIGSTOP) site.signal_node(2, SIGCONT);
  CHECK(site.json({"results", "--json", job}).size() == 300);
}

TEST_CASE("C1: a killed origin resumes its job at the next up") {
  const Site site(2);
  site.write("input", Bytes(100'000, 'x'));
  const std::string job = site.line({"submit", "--array", "1-200", "sleep 0.03; test -s input && echo {}"});
  site.shell("rm input");
  REQUIRE(eventually([&] { return site.count(job, "succeeded") > 0; }));
  site.kill_node(1);
  CHECK_CONTAINS(site.potluck({"status", job}).err, "potluck up");
  site.line({"up"});
  CHECK(site.output({"wait", "-k", job}) == numbers_to(200));
}

TEST_CASE("a member that does not keep a job lists it, reads it, and takes delivery") {
  const Site site(2);
  site.line({"up", "--keepers", "1"});
  const std::string job =
      site.line({"submit", "--name", "big", "--output", "{}.out", "seq 100000 | tee {}.out", ":::", "a", "b", "c"});
  const Outcome outcome = site.potluck_at(2, {"wait", job.substr(0, 6), "--into", "there"});
  const Bytes expected = site.shell("seq 100000");
  CHECK(outcome.status == 0);
  CHECK((outcome.out == expected + expected + expected));
  CHECK((site.read("there/c.out") == expected));
  const Fields listed = site.json({"jobs", "--json"}, 2).at(0);
  CHECK(listed.at("name") == "big");
  CHECK(listed.at("keepers") == R"(["n1"])");
  CHECK(eventually([&] { return !site.has_files(2); }));
}

TEST_CASE("options are remembered, and a change that fails leaves the node as it was") {
  const Site site(2);
  const Fields before = site.json({"up", "--json", "--slots", "5"}).at(0);
  site.line({"down"});
  CHECK(site.pool().running_homes().size() == 1);
  const Fields after = site.json({"up", "--json"}).at(0);
  CHECK(after.at("id") == before.at("id"));
  CHECK(after.at("slots") == "5");

  const std::string taken = site.json({"up", "--json"}, 2).at(0).at("addresses");
  const Outcome outcome = site.potluck({"up", "--slots", "1", "--listen", taken.substr(2, taken.size() - 4)});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "cannot listen");
  CHECK(site.json({"up", "--json"}).at(0).at("slots") == "5");
  CHECK(eventually([&] { return site.nodes_up(2) == 2; }));
}

TEST_CASE("C6: racing commands start one node, however long its home's path") {
  const Site site;
  const std::string home = site.root() + "/" + std::string(200, 'h');
  const Words potluck{testbed::sibling_program("potluck"), "--home", home};
  std::deque<testbed::Process> racers;
  for (int racer = 0; racer < 6; ++racer) racers.emplace_back(testbed::Invocation{potluck + Words{"up"} + on_loopback});
  for (testbed::Process& racer : racers) CHECK(racer.wait().status == 0);
  CHECK(testbed::run({potluck + Words{"run", "echo", "works"}}).out == "works\n");
  CHECK(testbed::run({potluck + Words{"down"}}).status == 0);
  const Bytes log = host::read_file(home + "/node.log").value();
  CHECK(log.find("started as") == log.rfind("started as"));
  CHECK(!std::filesystem::exists(home + "/node.pid"));
}

TEST_CASE("up starts a node that was killed an instant before") {
  const Site site(1);
  for (int round = 0; round < 20; ++round) {
    site.signal_node(1, SIGKILL);
    CHECK(site.potluck({"up"}).status == 0);
  }
}

TEST_CASE("a node in the foreground stops on SIGTERM, or by itself when idle") {
  const Site site;
  CHECK(site.potluck({"up", "--foreground", "--listen", "127.0.0.1:0", "--exit-when-idle", "10ms"}).status == 0);
  testbed::Process node(site.at(1, Words{"up", "--foreground"} + on_loopback));
  REQUIRE(eventually([&] { return site.potluck({"nodes"}).status == 0; }));
  kill(node.pid(), SIGTERM);
  CHECK(node.wait().status == 0);
}

TEST_CASE("the two-machine story needs no options") {
  // In a network of its own, since these nodes listen on every interface.
  const Site site;
  site.write("story", sprint(R"sh(
    alice() {{ {0} "$@"; }}; bob() {{ {1} "$@"; }}
    trap 'alice down; bob down' EXIT
    ip link set lo up; ip link add one type veth peer name two; ip address add 192.0.2.1/24 dev one
    ip link set one up; ip link set two up
    until ip link show one | grep -q 'state UP'; do sleep 0.1; done
    alice run echo alone; test -z "$(ss -Hltn)"
    bob join "$(alice invite)"
    bob nodes --json)sh",
                             join(site.pool().command(1, {}), " "), join(site.pool().command(2, {}), " ")));
  const Bytes printed = site.shell("PATH=/usr/sbin:/usr/bin:/sbin:/bin unshare --map-root-user --net sh -e story");
  const auto nodes = parse_json(printed.substr(printed.find('[')));
  CHECK(nodes.size() == 2);
  CHECK_CONTAINS(printed, R"(["192.0.2.1:7656"])");
}

TEST_CASE("the testbed starts and stops a pool") {
  const Site site;
  const Words program{testbed::sibling_program("potluck-testbed")};
  const Words up = program + Words{"up", site.root() + "/pool", "--nodes", "4", "--slots", "3", "--clusters", "2"};
  for (int round = 0; round < 2; ++round) {
    testbed::output_of({up});
    const auto nodes = site.json({"nodes", "--json"}, 3);
    REQUIRE(nodes.size() == 4);
    CHECK(nodes[1].at("cluster") == "c1");
    CHECK(nodes[2].at("cluster") == "c2");
    CHECK(nodes[3].at("slots") == "3");
    CHECK(testbed::run({up}).status == 2);
    testbed::output_of({program + Words{"down", site.root() + "/pool"}});
    CHECK(site.pool().running_homes().empty());
  }
  CHECK(testbed::run({up + Words{"--policy", "magic"}}).status == 2);
}

}  // namespace
}  // namespace potluck::test
