// Real runners, driven as the core drives them.

#include "node/host/runners.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <filesystem>

#include "node/host/folder.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

namespace fs = std::filesystem;

class OneSlot {
 public:
  OneSlot() : folders_(prepare(home_)) {}

  static Launch script(const std::string& line, std::optional<Content> checkpoint = std::nullopt) {
    return {.words = {"sh", "-c", line}, .checkpoints = true, .checkpoint = std::move(checkpoint)};
  }

  void start(std::vector<Launch> launches, bool live = false) {
    runners_.apply({StartGroup{SlotIndex{}, job_, {std::move(launches), live}}});
  }

  void interrupt() { runners_.apply({InterruptSlot{}}); }

  SlotNews next_news() {
    const host::ActivityPtr limit = loop_.after(2min, [] { throw std::runtime_error("the slot says nothing"); });
    while (news_.empty()) loop_.run();
    SlotNews news = std::move(news_.front());
    news_.pop_front();
    REQUIRE(news.fault == "");
    return news;
  }

  SlotNews run(Launch launch) {
    start({std::move(launch)});
    return next_news();
  }

  Result result_of(Launch launch) { return run(std::move(launch)).results.at(0); }

  Content checkpoint_of(Launch launch) {
    const SlotNews news = run(std::move(launch));
    CHECK(news.returned == 1);
    CHECK(news.results.empty());
    return news.checkpoint.value();
  }

  // Once it has printed something.
  SlotNews interrupt_running(const std::string& line) {
    start({script(line)}, true);
    REQUIRE(next_news().live.has_value());
    interrupt();
    SlotNews news = next_news();
    while (news.live) news = next_news();
    return news;
  }

  [[nodiscard]] Bytes bytes_of(const Content& content) const {
    Bytes bytes;
    host::Folder(folders_.get(), job_->id()).read(content, [&bytes](std::string_view piece) { bytes += piece; });
    return bytes;
  }

  [[nodiscard]] fs::path folder() const { return fs::path(home_.folders()) / to_string(job_->id()); }
  [[nodiscard]] const Site& site() const { return site_; }

 private:
  static host::Fd prepare(const host::Home& home) {
    home.create();
    host::make_shared_directory(AT_FDCWD, home.workspaces());
    return host::make_shared_directory(AT_FDCWD, home.folders());
  }

  Site site_;
  host::Home home_{site_.root() + "/home"};
  host::Fd folders_;
  JobPtr job_ = std::make_shared<const Job>(Job{.spec = {.id = job_id_from_entropy(1), .checkpoints = true}});
  std::deque<SlotNews> news_;
  host::Loop loop_;
  host::Launcher launcher_{home_.path(), 1, {}};
  host::Runners runners_{loop_, launcher_, 1, [this](Event event) {
                           news_.push_back(std::get<event::SlotReported>(std::move(event)).news);
                           loop_.stop();
                         }};
};

std::vector<Bytes> paths_in(const Result& result) {
  std::vector<Bytes> paths;
  std::ranges::transform(result.files, std::back_inserter(paths), &File::path);
  return paths;
}

Bytes replaced(Bytes bytes, std::string_view part, std::string_view by) {
  return bytes.replace(bytes.find(part), part.size(), by);
}

TEST_CASE("P1: nothing survives a task's time-out, and the next task has its own") {
  OneSlot slot;
  const std::string length = unique_sleep();
  Launch launch = OneSlot::script(sprint("trap '' TERM; (setsid sleep {0} &); sleep {0}", length));
  launch.timeout = 200ms;
  CHECK(slot.result_of(launch).problem == "it ran for longer than its time-out of 200ms");
  CHECK(sleepers(length).empty());

  launch = OneSlot::script("sleep 0.3");
  launch.timeout = 24h * 100;  // More milliseconds than an int holds.
  CHECK(slot.result_of(launch).succeeded());
}

TEST_CASE("a task with a time-out still gives back the rest of its group") {
  OneSlot slot;
  Launch launch = OneSlot::script("sleep 300");
  launch.timeout = 1h;
  slot.start({launch, launch, launch});
  CHECK(slot.next_news().returned == 2);
}

TEST_CASE("P7: a program that is missing or cannot be executed is told from one that fails") {
  OneSlot slot;
  const Result missing = slot.result_of({.words = {"no-such-program"}});
  CHECK(missing.ending == Ending::unstartable);
  CHECK(missing.exit_code == 127);
  const Result data = slot.result_of({.words = {"/etc/passwd"}});
  CHECK(data.ending == Ending::unstartable);
  CHECK(data.exit_code == 126);
  CHECK(slot.result_of(OneSlot::script("exit 127")).ending == Ending::ran);
}

TEST_CASE("a task goes on from its checkpoint on another machine, with its files and its output") {
  const std::string line = R"(
    step=$(cat $POTLUCK_CHECKPOINT/a/step 2>/dev/null || echo 1)
    echo out $step; echo err $step >&2; echo $step >> steps
    mkdir -p $POTLUCK_CHECKPOINT/a; echo $((step + 1)) > $POTLUCK_CHECKPOINT/a/step
    [ $step = 3 ] || exit 85)";
  const Content first = OneSlot().checkpoint_of(OneSlot::script(line));
  CHECK(!first.stored);
  OneSlot other;
  CHECK(other.checkpoint_of(OneSlot::script(line)).bytes.substr(0, 40) != first.bytes.substr(0, 40));
  const Result result = other.result_of(OneSlot::script(line, other.checkpoint_of(OneSlot::script(line, first))));
  CHECK(result.succeeded());
  CHECK(result.out.bytes == "out 1\nout 2\nout 3\n");
  CHECK(result.err.bytes == "err 1\nerr 2\nerr 3\n");
  REQUIRE(paths_in(result) == std::vector<Bytes>{"steps"});
  CHECK(result.files[0].content.bytes == "1\n2\n3\n");
  CHECK(other.result_of(OneSlot::script("ls -A $POTLUCK_CHECKPOINT")).out.bytes == "");
}

TEST_CASE("exit status 85 is a failure like any other for a task that does not checkpoint") {
  CHECK(OneSlot().result_of({.words = {"sh", "-c", "exit 85"}}).exit_code == 85);
}

TEST_CASE("a checkpoint holds what a task did to its inputs, and not the inputs") {
  OneSlot slot;
  const auto with_inputs = [](Launch launch) {
    for (const char* path : {"deleted", "edited", "gone/a", "gone/b", "kept", "linked/a"}) {
      launch.inputs.push_back({.path = path, .mode = 0644, .content = Content::of("as shipped\n")});
    }
    return launch;
  };
  const Content saved = slot.checkpoint_of(with_inputs(
      OneSlot::script("rm -r deleted gone linked; echo new > edited; ln -s /usr linked; mkdir empty; mkfifo pipe;"
                      "echo x > closed; touch -d @1000 closed; chmod 0 closed . $POTLUCK_CHECKPOINT; exit 85")));
  CHECK(!saved.bytes.contains("as shipped"));
  const Result result = slot.result_of(with_inputs(
      OneSlot::script("echo *; cat edited kept; readlink linked; stat -c '%a %Y' closed; rm linked", saved)));
  CHECK(result.out.bytes == "closed edited empty kept linked\nnew\nas shipped\n/usr\n0 1000\n");
  CHECK(paths_in(result) == std::vector<Bytes>{"closed", "edited", "empty"});
}

TEST_CASE("a large checkpoint is one stored content, and a missing or rotten one means starting again") {
  OneSlot slot;
  const Content saved = slot.checkpoint_of(OneSlot::script("seq 200000 | tee $POTLUCK_CHECKPOINT/n; exit 85"));
  REQUIRE(saved.stored);
  const fs::path file = slot.folder() / to_string(saved.hash);
  CHECK(std::distance(fs::directory_iterator(slot.folder()), {}) == 1);
  const Launch next = OneSlot::script("cat $POTLUCK_CHECKPOINT/n || echo afresh", saved);
  CHECK((slot.bytes_of(slot.result_of(next).out) == slot.site().shell("seq 200000; seq 200000")));

  REQUIRE(pwrite(host::open_at(AT_FDCWD, file, O_WRONLY).get(), "x", 1, 100'000) == 1);
  CHECK(slot.result_of(next).out.bytes == "afresh\n");
  fs::remove(file);
  const Result result = slot.result_of(next);
  CHECK(result.out.bytes == "afresh\n");
  CHECK_CONTAINS(result.remark, "started from the beginning");
}

TEST_CASE("F4: a forged or cut checkpoint writes nothing, outside or in") {
  OneSlot slot;
  const Bytes sound =
      slot.checkpoint_of(OneSlot::script("echo earlier; ln -s ../tmp link; mkdir path; echo x > path/file; exit 85"))
          .bytes;
  std::vector<Bytes> forgeries{replaced(sound, "path/file", "../tmp/xy"), replaced(sound, "path/file", "/tmp/file"),
                               replaced(sound, "path/file", "link/file"), sound + "x"};
  for (std::size_t size = 0; size < sound.size(); size += 7) forgeries.push_back(sound.substr(0, size));
  for (const Bytes& forgery : forgeries) {
    const Result result = slot.result_of(OneSlot::script("find . /tmp -mindepth 1", Content::of(forgery)));
    CHECK(result.out.bytes == "");
    CHECK_CONTAINS(result.remark, "damaged");
  }
}

TEST_CASE("a task that leaves what no checkpoint can hold fails") {
  const Result result = OneSlot().result_of(
      OneSlot::script("cd $POTLUCK_CHECKPOINT; for level in $(seq 130); do mkdir d; cd d; done; exit 85"));
  CHECK_CONTAINS(result.problem, "its checkpoint was refused");
}

TEST_CASE("the time before a checkpoint counts towards the time-out") {
  OneSlot slot;
  const Content first = slot.checkpoint_of(OneSlot::script("sleep 0.4; exit 85"));
  Launch launch = OneSlot::script("sleep 0.3", slot.checkpoint_of(OneSlot::script("sleep 0.4; exit 85", first)));
  launch.timeout = 800ms;
  CHECK_CONTAINS(slot.result_of(launch).problem, "time-out");
}

TEST_CASE("an interrupted task checkpoints, finishes, or is returned") {
  OneSlot slot;
  const auto on_term = [&slot](const std::string& action) {
    return slot.interrupt_running(sprint("trap '{}' TERM; echo ready; while :; do sleep 0.05; done", action));
  };
  const SlotNews saved = on_term("echo state > $POTLUCK_CHECKPOINT/s; exit 85");
  CHECK(saved.returned == 1);
  CHECK(slot.result_of(OneSlot::script("cat $POTLUCK_CHECKPOINT/s", saved.checkpoint)).out.bytes == "ready\nstate\n");
  CHECK(on_term("exit 0").results.at(0).succeeded());
  for (const char* action : {"exit 1", "kill -KILL $$"}) {
    const SlotNews news = on_term(action);
    CHECK(news.returned == 1);
    CHECK(news.results.empty());
    CHECK(!news.checkpoint);
  }
}

TEST_CASE("an interruption that comes after a task has ended touches no other") {
  OneSlot slot;
  const std::string length = unique_sleep();
  slot.start({OneSlot::script(sprint("sleep {}; exit 0", length))});
  REQUIRE(eventually([&] { return sleepers(length).size() == 1; }));
  REQUIRE(kill(sleepers(length).at(0), SIGKILL) == 0);
  REQUIRE(eventually([&] { return sleepers(length).empty(); }));
  slot.interrupt();
  slot.next_news();
  CHECK(slot.result_of(OneSlot::script("sleep 0.05; exit 3")).exit_code == 3);
}

}  // namespace
}  // namespace potluck::test
