#include "testbed/real/local_pool.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

#include "config/bad_input.hpp"
#include "node/cli/client.hpp"
#include "node/host/daemon.hpp"
#include "protocol/units.hpp"
#include "testbed/real/process.hpp"

namespace potluck::testbed {
namespace {

namespace fs = std::filesystem;

bool lists_everyone(const std::string& path, std::uint32_t nodes) {
  const host::Home home(path);
  return std::ranges::count(cli::Client(home).ask<Survey>(request::ListNodes{}).nodes, false, &NodeStatus::gone) >=
         nodes;
}

}  // namespace

LocalPool::LocalPool(const std::string& directory) : directory_(fs::absolute(directory)) {}

std::string LocalPool::home(std::uint32_t number) const { return fs::path(directory_) / sprint("n{}", number); }

std::vector<std::string> LocalPool::command(std::uint32_t number, const std::vector<std::string>& words) const {
  std::vector<std::string> all{sibling_program("potluck"), "--home", home(number)};
  all.insert(all.end(), words.begin(), words.end());
  return all;
}

std::vector<std::string> LocalPool::running_homes() const {
  std::vector<std::string> homes;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_, missing)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('n') && parse_number(name.substr(1)) && host::Home(entry.path()).connect_to_node()) {
      homes.push_back(entry.path());
    }
  }
  return homes;
}

std::string LocalPool::log_of(std::uint32_t number) const {
  return host::read_file(host::Home(home(number)).log_file()).value_or("");
}

pid_t LocalPool::pid_of(std::uint32_t number) const {
  const pid_t pid = std::stoi(host::read_file(host::Home(home(number)).pid_file()).value_or("0"));
  if (pid <= 1) throw std::runtime_error(sprint("no node is running in {}", cited(home(number))));
  return pid;
}

void LocalPool::signal(std::uint32_t number, int signal) const {
  host::check(kill(pid_of(number), signal), "signal the node in", home(number));
}

void LocalPool::up(const PoolPlan& plan) const {
  host::check_settings({{"policy", {plan.policy}}});
  if (plan.clusters > plan.nodes)
    throw BadInput("{} cannot fill {} clusters; ask for fewer", counted(plan.nodes, "node"), plan.clusters);
  if (!running_homes().empty()) {
    throw BadInput("nodes are running in {}; stop them first with `potluck-testbed down`", cited(directory_));
  }
  host::Home(home(1)).create();
  try {
    start(plan);
  } catch (const std::exception&) {
    std::ignore = down();
    throw;
  }
}

void LocalPool::start(const PoolPlan& plan) const {
  std::string ticket;
  for (std::uint32_t number = 1; number <= plan.nodes; ++number) {
    std::vector<std::string> words =
        number == 1 ? std::vector<std::string>{"up"} : std::vector<std::string>{"join", ticket};
    const std::string cluster =
        plan.clusters == 0 ? "" : sprint("c{}", 1 + ((number - 1) * plan.clusters / plan.nodes));
    const std::string address = sprint("127.0.0.1:{}", plan.ports.empty() ? 0 : plan.ports.at(number - 1));
    words.insert(words.end(), {"--listen", address, "--name", sprint("n{}", number), "--slots",
                               std::to_string(plan.slots), "--policy", plan.policy, "--cluster", cluster});
    words.insert(words.end(), plan.node_options.begin(), plan.node_options.end());
    output_of({command(number, words)});
    if (number == 1)
      ticket = output_of({command(1, {"invite", "--uses", std::to_string(plan.nodes), "--expires", "1h"})});
  }
  // The questions travel over the same links as work does, so one node's answer speaks for all.
  const Instant deadline = host::now().instant + 30s;
  while (!lists_everyone(home(plan.nodes), plan.nodes)) {
    if (host::now().instant > deadline) throw std::runtime_error("the nodes did not all find each other");
    std::this_thread::sleep_for(20ms);
  }
}

std::size_t LocalPool::down() const {
  const std::vector<std::string> homes = running_homes();
  for (const std::string& path : homes) run({{sibling_program("potluck"), "--home", path, "down", "--now"}});
  if (!running_homes().empty()) throw std::runtime_error(sprint("some nodes in {} would not stop", cited(directory_)));
  return homes.size();
}

}  // namespace potluck::testbed
