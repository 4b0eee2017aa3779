// A small process that starts runners. The node itself never forks: it has threads, keys, and enough
// memory to make forking slow.
#pragma once

#include <span>
#include <string>

#include "node/host/posix.hpp"
#include "protocol/slot.hpp"

namespace potluck::host {

inline constexpr std::string_view launcher_command = "__launcher";

// The node's end.
class Launcher {
 public:
  Launcher(std::string home, std::uint32_t slots, std::vector<std::string> exposed);

  // Why the whole sandbox cannot be had here. Empty if it can.
  [[nodiscard]] const std::string& shortfall() const { return shortfall_; }

  // A socket to a new runner.
  Fd order(const RunnerOrder& order);

 private:
  void start();

  std::vector<std::string> arguments_;
  pid_t process_ = 0;
  Fd socket_;
  std::string shortfall_;
};

// The launcher's own main, given the arguments after `launcher_command`. It ends when the node does.
int run_launcher(std::span<const std::string> arguments);

}  // namespace potluck::host
