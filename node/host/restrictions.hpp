// The layers of confinement that need no namespace: Landlock, seccomp and capabilities.
#pragma once

#include <string>

#include "node/host/sandbox.hpp"

namespace potluck::host {

enum class Access : std::uint8_t { read, read_file, write, device };

// Denies all access to files but what is allowed; on newer kernels also signals and abstract sockets
// that lead out of the task.
class Ruleset {
 public:
  Ruleset();
  void allow(const std::string& path, Access access);
  Fd finish() { return std::move(ruleset_); }

 private:
  Fd ruleset_;
  std::uint64_t handled_ = 0;
};

// Safe to call between vfork and exec. False on failure.
bool enforce_ruleset(int ruleset);

// No capabilities, none to be regained, and no way for a task to read this process.
void drop_privileges();

// Whatever the plan, no socket that the filter allows leads to a Unix socket outside the sandbox.
Bytes compile_filter(const SandboxPlan& plan);
void enforce_filter(const Bytes& program);

}  // namespace potluck::host
