#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "node/host/loop.hpp"

namespace spdlog {
class logger;
}

namespace potluck::host {

// The node's log. It rotates, so it takes at most two megabytes. A thread of its own writes it, and if that is
// stuck, lines wait, up to a limit; any more are dropped and counted.
class Log {
 public:
  Log(const std::string& file, bool also_to_stderr);
  // What was given to `write`, from a line of the log. Any other line stays as it is.
  static std::string_view without_time(std::string_view line);

  void write(std::string_view line) const;

 private:
  std::shared_ptr<spdlog::logger> logger_;
  mutable std::atomic<std::size_t> waiting_bytes_ = 0;
  mutable std::size_t dropped_ = 0;
  std::unique_ptr<Worker> writer_ = Loop::worker();
};

}  // namespace potluck::host
