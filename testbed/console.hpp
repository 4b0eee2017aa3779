// What the commands share: their arguments, their files and their progress.
#pragma once

#include <atomic>

#include "node/host/posix.hpp"
#include "testbed/commands.hpp"
#include "testbed/scenario/reader.hpp"

namespace potluck::testbed {

void tell(std::string_view message);  // One line on stderr, under the program's name.

// Throws BadInput.
Bytes read_input(const std::string& path);
std::uint64_t parse_seed(const std::string& text, std::string_view option = "--seed");
std::uint32_t parse_threads(const std::string& text);  // One per core, if it is empty.
Changes parse_changes(const std::vector<std::string>& assignments, std::string_view option);
Scenario load_scenario(const std::string& path, const Changes& changes);

// Made before a long run, so that a bad path is refused at once. What stood there stays until `keep`.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void keep();

 private:
  std::string path_;
  std::string draft_;  // Empty for a pipe or a device, which is written directly.
  host::Fd file_;
  Bytes buffer_;
};

// A line that is redrawn on a terminal. Elsewhere, a new one now and then.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // Also where Ctrl-C takes effect.
  void show(double fraction, const std::function<std::string()>& detail);
  [[nodiscard]] Duration elapsed() const { return host::now().instant - began_; }

 private:
  Instant began_ = host::now().instant;
  Instant shown_ = began_;
};

// Each thread takes the next number below `count` that is left, while this one shows progress. The first exception
// on any of them sets `stopping`, and is thrown from here.
void run_in_parallel(std::size_t count, std::uint32_t threads, std::atomic<bool>& stopping,
                     const std::function<void(std::size_t)>& work, const std::function<void(ProgressLine&)>& show);

}  // namespace potluck::testbed
