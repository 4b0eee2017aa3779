#include "tests/support/site.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "node/host/home.hpp"
#include "node/host/sandbox.hpp"
#include "overlay/sodium.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::test {
namespace {

namespace fs = std::filesystem;

std::string make_root() {
  std::string path = fs::canonical(fs::temp_directory_path()) / "potluck-test-XXXXXX";
  REQUIRE(mkdtemp(path.data()) != nullptr);
  fs::create_directory(path + "/work");
  return path;
}

}  // namespace

std::vector<Fields> parse_json(const std::string& text) {
  std::vector<Fields> objects;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty()) continue;
    const auto parsed = nlohmann::json::parse(line);
    for (const auto& object : parsed.is_array() ? parsed : nlohmann::json::array({parsed})) {
      Fields& fields = objects.emplace_back();
      for (const auto& [key, value] : object.items())
        fields[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return objects;
}

Site::Site(std::uint32_t nodes, std::uint32_t slots) : root_(make_root()), pool_(root_ + "/pool") {
  // Should the tests be killed, their nodes still stop.
  if (nodes > 0) pool_.up({.nodes = nodes, .slots = slots, .node_options = {"--exit-when-idle", "5m"}});
}

Site::~Site() {
  try {
    std::ignore = pool_.down();
  } catch (const std::exception& error) {
    FAIL_CHECK(error.what());
  }
  host::try_to_remove(AT_FDCWD, root_);
}

testbed::Invocation Site::at(std::uint32_t node, const Words& words) const {
  return {.words = pool_.command(node, words),
          .directory = path(""),
          .environment = {sprint("PATH={}", host::system_path)}};
}

Outcome Site::potluck(const Words& words, std::optional<Bytes> input) const {
  testbed::Invocation invocation = at(1, words);
  invocation.input = std::move(input);
  return testbed::run(invocation);
}

std::string Site::line(const Words& words, std::uint32_t node) const {
  const Bytes text = output(words, node);
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

Bytes Site::shell(const std::string& script) const { return testbed::output_of({{"/bin/sh", "-c", script}, path("")}); }

void Site::write(const std::string& name, const Bytes& bytes) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  host::write_all(host::open_at(AT_FDCWD, path(name), O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE).get(), bytes);
}

Bytes Site::read(const std::string& name) const { return host::read_file(path(name)).value_or("(no such file)"); }
bool Site::has(const std::string& name) const { return fs::exists(fs::symlink_status(path(name))); }
Bytes Site::log_of(std::uint32_t node) const { return host::read_file(pool_.home(node) + "/node.log").value_or(""); }

void Site::signal_node(std::uint32_t node, int signal) const {
  const pid_t pid = std::stoi(host::read_file(pool_.home(node) + "/node.pid").value());
  REQUIRE(pid > 1);
  REQUIRE(kill(pid, signal) == 0);
}

void Site::kill_node(std::uint32_t node) const {
  signal_node(node, SIGKILL);
  REQUIRE(host::Home(pool_.home(node)).lock(host::Home::Lock::running, 1min).get() >= 0);
}

bool eventually(const std::function<bool()>& condition) {
  const Instant deadline = host::now().instant + 90s;
  while (!condition()) {
    if (host::now().instant > deadline) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

std::string unique_sleep() { return sprint("300.{}", sodium::random_number()); }

std::vector<pid_t> sleepers(const std::string& length) {
  std::vector<pid_t> found;
  for (const std::string& name : host::list_directory(host::open_directory(AT_FDCWD, "/proc").get())) {
    const host::Fd file(parse_number(name) ? open(sprint("/proc/{}/cmdline", name).c_str(), O_RDONLY | O_CLOEXEC) : -1);
    Bytes words(64, '\0');
    const bool readable = file && ::read(file.get(), words.data(), words.size()) > 0;
    if (readable && words.starts_with("sleep" + Bytes(1, '\0') + length)) found.push_back(std::stoi(name));
  }
  return found;
}

}  // namespace potluck::test
