// Runs another program and collects what it prints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/host/posix.hpp"

namespace potluck::testbed {

struct Invocation {
  std::vector<std::string> words;  // The first is looked up on PATH.
  std::string directory = ".";
  std::optional<Bytes> input;            // Without it, stdin is /dev/null.
  std::vector<std::string> environment;  // NAME=VALUE, on top of this process's.
  std::optional<int> error_stream;       // A descriptor for its stderr, which is then not collected.
};

struct Outcome {
  int status = 0;  // 128 plus the signal's number, if one ended it.
  Bytes out;
  Bytes err;
  std::uint64_t peak_bytes = 0;  // Resident memory.
};

class Process {
 public:
  explicit Process(const Invocation& invocation);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();  // Kills it, unless it has been waited for.

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] Bytes out_so_far() const;
  [[nodiscard]] Bytes err_so_far() const;
  [[nodiscard]] bool has_ended() const;
  Outcome wait();

 private:
  host::Fd out_;
  host::Fd err_;
  pid_t pid_ = 0;
};

inline Outcome run(const Invocation& invocation) { return Process(invocation).wait(); }

// Its stdout. Throws with its stderr if it fails.
Bytes output_of(const Invocation& invocation);

// The path of a program that was built or installed beside this one.
std::string sibling_program(std::string_view name);

}  // namespace potluck::testbed
