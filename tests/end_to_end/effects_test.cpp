// Tasks that touch the outside world, which here is a port on loopback that counts their calls.

#include <poll.h>
#include <sys/socket.h>

#include <csignal>

#include "node/host/addresses.hpp"
#include "node/host/loop.hpp"
#include "protocol/text.hpp"
#include "tests/support/gated_site.hpp"

namespace potluck::test {
namespace {

// Only n2 runs tasks, two at a time.
class Outside : public GatedSite {
 public:
  Outside() : GatedSite(2, 2, {"--allow-network"}) { line({"up", "--slots", "0"}); }

  // Three tasks that each call once and then wait at the gate. Returns once two have called.
  std::string start_job(const Words& options) {
    const std::string script =
        sprint(": <>/dev/tcp/127.0.0.1/{}; await-gate go; echo $POTLUCK_TASK", host::local_address(port_.get()).port);
    const std::string job = line(Words{"submit", "--repeat", "3"} + options + Words{"bash", "-c", script});
    REQUIRE(eventually([this] { return calls() == 2; }));
    return job;
  }

  int calls() {
    for (pollfd watched{port_.get(), POLLIN}; poll(&watched, 1, 0) > 0; ++calls_)
      REQUIRE(host::Fd(accept4(port_.get(), nullptr, nullptr, SOCK_CLOEXEC)).get() >= 0);
    return calls_;
  }

  void restart_killed(std::uint32_t node) const {
    kill_node(node);
    open("go");
    line({"up"}, node);
  }

 private:
  host::Fd port_ = host::Loop().listen({"127.0.0.1", 0});
  int calls_ = 0;
};

TEST_CASE_FIXTURE(Outside, "a --network task whose node is killed is lost, and starts again only on retry") {
  const std::string job = start_job({"--network", "--retries", "3"});
  restart_killed(2);
  const Outcome outcome = potluck({"wait", job});
  CHECK(outcome.status == 1);
  CHECK_CONTAINS(outcome.err, "1 task succeeded, 2 lost");
  CHECK(calls() == 3);
  CHECK(count(job, "lost") == 2);
  CHECK(results(job).at(0).at("state") == "lost");
  CHECK(results(job).at(0).at("exit_code") == "null");
  CHECK_CONTAINS(output({"why", job}), "if another start does no harm, `potluck retry");

  line({"retry", job}, 2);
  CHECK(output({"wait", "-k", job}) == numbers_to(3));
  CHECK(calls() == 5);
}

TEST_CASE_FIXTURE(Outside, "a --rerunnable task whose node is killed starts again by itself") {
  const std::string job = start_job({"--network", "--rerunnable"});
  restart_killed(2);
  CHECK(output({"wait", "-k", job}) == numbers_to(3));
  CHECK(calls() == 5);
}

TEST_CASE_FIXTURE(Outside, "--network tasks that are running outlive their origin, and the rest wait for it") {
  const std::string job = start_job({"--network"});
  kill_node(1);
  open("go");
  REQUIRE(eventually([&] { return potluck_at(2, {"why", job}).out.contains("start only while n1 is up"); }));
  CHECK(calls() == 2);
  line({"up"});
  CHECK(output({"wait", "-k", job}) == numbers_to(3));
  CHECK(calls() == 3);
}

TEST_CASE_FIXTURE(Outside, "down waits for the --network tasks that are running") {
  const std::string job = start_job({"--network"});
  signal_node(2, SIGTERM);
  open("go");
  REQUIRE(eventually([this] { return pool().running_homes().size() == 1; }));
  line({"up"}, 2);
  CHECK(output({"wait", "-k", job}) == numbers_to(3));
  CHECK(calls() == 3);
}

}  // namespace
}  // namespace potluck::test
