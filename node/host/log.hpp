#pragma once

#include <memory>
#include <string>

namespace spdlog {
class logger;
}

namespace potluck::host {

// The node's log. It rotates, so it takes at most two megabytes.
class Log {
 public:
  Log(const std::string& file, bool also_to_stderr);
  // What was given to `write`, from a line of the log. Any other line stays as it is.
  static std::string_view without_time(std::string_view line);

  void write(std::string_view line) const;

 private:
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace potluck::host
