// Tasks that move between real nodes with --checkpoint.

#include "protocol/text.hpp"
#include "tests/support/gated_site.hpp"

namespace potluck::test {
namespace {

// A shell line that saves `size` bytes once, by running `trigger`, and checks them when it goes on.
std::string saving_task(const std::string& trigger, int size) {
  return sprint(R"sh(
    state=$POTLUCK_CHECKPOINT/state
    save() {{ yes | head -c {1} > "$state"; echo saved; exit 85; }}
    test -e "$state" || {{ {0}; }}
    await-gate go; yes | head -c {1} | cmp - "$state" && echo "resumed on $POTLUCK_NODE")sh",
                trigger, size);
}

// The tasks start on n2, and n3 is the only other place for them.
struct Movers : GatedSite {
  Movers() : GatedSite(3) {
    line({"up", "--slots", "0"});
    line({"down"}, 3);
  }

  void add_spare_node() const {
    line({"up"}, 3);
    REQUIRE(eventually([this] { return nodes_up(2) == 3; }));
  }

  void await_checkpoint() const {
    REQUIRE(eventually([this] { return potluck({"why", "last"}).out.contains("it has saved 1 checkpoint"); }));
  }
};

int checkpoint_size() {
  int size = 0;
  SUBCASE("small") { size = 10; }
  SUBCASE("large") { size = 5'000'000; }
  return size;
}

TEST_CASE_FIXTURE(Movers, "a task saves its state when its node is stopped, and goes on elsewhere") {
  const std::string length = unique_sleep();
  const std::string trigger = sprint("trap save TERM; sleep {} & wait", length);
  const std::string job = line({"submit", "--checkpoint", saving_task(trigger, checkpoint_size())});
  REQUIRE(eventually([&] { return sleepers(length).size() == 1; }));
  add_spare_node();
  line({"down"}, 2);
  open("go");
  testbed::Process follower(at(1, {"wait", job}));
  REQUIRE(eventually([&] { return follower.has_ended() || !sleepers(length).empty(); }));
  REQUIRE_MESSAGE(sleepers(length).empty(), "the task has started from the beginning");
  CHECK(follower.wait().out == "saved\nresumed on n3\n");
}

TEST_CASE_FIXTURE(Movers, "a task whose node is killed goes on from its last checkpoint") {
  const std::string job = line({"submit", "--checkpoint", saving_task("echo $POTLUCK_NODE; save", checkpoint_size())});
  await_checkpoint();
  kill_node(2);
  open("go");
  line({"up"}, 3);
  CHECK(output({"wait", job}) == "n2\nsaved\nresumed on n3\n");
}

TEST_CASE_FIXTURE(Movers, "exec follows its task to another node") {
  testbed::Process exec(at(1, {"exec", "--checkpoint", "-c", saving_task("save", 10) + "; exit 7"}));
  await_checkpoint();
  REQUIRE(eventually([&] { return exec.out_so_far() == "saved\n"; }));
  kill_node(2);
  open("go");
  line({"up"}, 3);
  const Outcome outcome = exec.wait();
  CHECK(outcome.status == 7);
  CHECK(outcome.out == "saved\nsaved\nresumed on n3\n");
  CHECK_CONTAINS(outcome.err, "its output starts again from here");
}

}  // namespace
}  // namespace potluck::test
