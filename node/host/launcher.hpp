// A small process that starts runners. The node itself never forks: it has threads, keys, and enough
// memory to make forking slow.
#pragma once

#include <atomic>
#include <span>
#include <string>

#include "node/host/loop.hpp"
#include "node/host/sandbox.hpp"

namespace potluck::host {

inline constexpr std::string_view launcher_command = "__launcher";

// The node's end. A launcher that lends networks can never return to the machine's, so tasks that may use
// that one have a launcher of their own, started when the first of them is.
class Launcher {
 public:
  Launcher(std::string home, std::uint32_t slots, std::vector<std::string> exposed);

  // Why the whole sandbox cannot be had here. Empty if it can.
  [[nodiscard]] const std::string& shortfall() const { return shortfall_; }

  // A socket to a new runner, or on which a fault is reported. It never blocks.
  Fd order(const RunnerOrder& order, Reach reach);

 private:
  struct Child {
    pid_t process = 0;
    Fd socket;
  };

  Child& child_for(Reach reach) { return children_.at(std::to_underlying(reach)); }
  std::string start(Reach reach, bool needs_whole_sandbox);
  void deliver(const Bytes& order, Reach reach, int socket);

  std::string home_;
  std::uint32_t slots_;
  std::vector<std::string> exposed_;
  std::uint64_t descriptor_limit_ = descriptor_limit();  // For tasks, however far the node raises its own.
  std::array<Child, 2> children_;                        // The worker's, while there is a backlog.
  std::string shortfall_;
  std::atomic<std::size_t> backlog_ = 0;
  std::unique_ptr<Worker> worker_;  // For orders that have to wait. Made when the first does.
};

// The launcher's own main, given the arguments after `launcher_command`. It ends when the node does.
int run_launcher(std::span<const std::string> arguments);

}  // namespace potluck::host
