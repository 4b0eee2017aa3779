#include "tests/support/site.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <nlohmann/json.hpp>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

#include "node/host/addresses.hpp"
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

// Keeps a port on loopback from being given to anybody else, while a node can still listen on it.
host::Fd reserve_port() {
  host::Fd holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  REQUIRE(setsockopt(holder.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
  REQUIRE(bind(holder.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  return holder;
}

}  // namespace

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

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

Site::Site(std::uint32_t nodes, std::uint32_t slots, Ports ports) : root_(make_root()), pool_(root_ + "/pool") {
  if (nodes > 0) start({.nodes = nodes, .slots = slots}, ports);
}

void Site::start(testbed::PoolPlan plan, Ports ports) {
  // Should the tests be killed, their nodes still stop.
  plan.node_options = plan.node_options + Words{"--exit-when-idle", "5m"};
  while (ports == Ports::steady && plan.ports.size() < plan.nodes)
    plan.ports.push_back(host::local_address(reserved_ports_.emplace_back(reserve_port()).get()).port);
  pool_.up(plan);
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

std::size_t Site::nodes_up(std::uint32_t asked) const {
  return std::ranges::count(json({"nodes", "--json"}, asked), "up",
                            [](const Fields& node) { return node.at("state"); });
}

Fields Site::status(const std::string& job, std::uint32_t node) const {
  return json({"status", "--json", job}, node).at(0);
}

int Site::count(const std::string& job, const std::string& field, std::uint32_t node) const {
  return std::stoi(status(job, node).at(field));
}

std::vector<Fields> Site::results(const std::string& job, std::uint32_t node) const {
  return json({"results", "--json", job}, node);
}

void Site::write(const std::string& name, const Bytes& bytes) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  host::write_all(host::open_at(AT_FDCWD, path(name), O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE).get(), bytes);
}

Bytes Site::read(const std::string& name) const { return host::read_file(path(name)).value_or("(no such file)"); }
bool Site::has(const std::string& name) const { return fs::exists(fs::symlink_status(path(name))); }

bool Site::has_files(std::uint32_t node) const { return !fs::is_empty(host::Home(pool_.home(node)).folders()); }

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

std::string numbers_to(int last) {
  std::string lines;
  for (int number = 1; number <= last; ++number) lines += sprint("{}\n", number);
  return lines;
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
