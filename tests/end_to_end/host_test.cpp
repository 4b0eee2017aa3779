// Real nodes on machines that are not as they should be.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "node/host/home.hpp"
#include "protocol/text.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

class Frozen {
 public:
  explicit Frozen(pid_t process) : process_(process) { REQUIRE(kill(process, SIGSTOP) == 0); }
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;
  ~Frozen() { kill(process_, SIGCONT); }

 private:
  pid_t process_;
};

TEST_CASE("M6: a copy of a running node's home does not come up, and everybody says why") {
  const Site site(2);
  site.line({"down"}, 2);
  site.shell("cp -a ../pool/n2 ../pool/n3");
  site.line({"up"}, 2);
  const Outcome copy = site.potluck_at(3, {"up", "--name", "copy"});
  // On a slow machine `up` may have stopped waiting for the verdict.
  if (copy.status != 0) CHECK_CONTAINS(copy.err, "this home is a copy");
  CHECK(
      eventually([&] { return site.log_of(3).contains("stopped: another machine is running with this node's key"); }));
  CHECK(eventually([&] { return site.log_of(1).contains("two machines have one key"); }));
  CHECK(eventually([&] { return site.log_of(2).contains("this node's key has also been in use"); }));
  CHECK(eventually([&] {
    const std::vector<Fields> nodes = site.json({"nodes", "--json"});
    return nodes.size() == 2 && nodes[1].at("name") == "n2" && nodes[1].at("state") == "up";
  }));
}

TEST_CASE("C5: a node works on while its log cannot be written") {
  const Site site;
  host::Pipe stuck = host::make_pipe();
  host::write_all(stuck.writer.get(), Bytes(fcntl(stuck.writer.get(), F_GETPIPE_SZ), '\n'));
  testbed::Invocation start = site.at(1, {"up", "--foreground", "--listen", "127.0.0.1:0", "--exit-when-idle", "5m"});
  start.error_stream = stuck.writer.get();
  const testbed::Process node(start);
  REQUIRE(eventually([&] { return host::Home(site.pool().home(1)).connect_to_node().get() >= 0; }));
  const testbed::Process job(site.at(1, {"run", "echo", "works"}));
  CHECK(eventually([&] { return job.out_so_far() == "works\n"; }));
}

TEST_CASE("C5: a node answers while its launcher is stuck, however many runners it has asked for") {
  const Site site(1, 400);
  const pid_t launcher =
      std::stoi(host::read_file(sprint("/proc/{0}/task/{0}/children", site.pool().pid_of(1))).value());
  REQUIRE(launcher > 1);
  {
    const Frozen frozen(launcher);
    const testbed::Process job(site.at(1, {"submit", "--repeat", "400", "true"}));
    CHECK(eventually([&] { return !job.out_so_far().empty(); }));
    const testbed::Process nodes(site.at(1, {"nodes", "--json"}));
    CHECK(eventually([&] { return nodes.out_so_far().contains("\"running\":400"); }));
  }
  CHECK(site.potluck({"wait", "last"}).status == 0);
}

}  // namespace
}  // namespace potluck::test
