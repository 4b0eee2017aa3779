// Confines a runner, and through it every task that it starts. docs/sandbox.md states the promise.
#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "node/host/home.hpp"
#include "protocol/slot.hpp"

namespace potluck::host {

// What every task may read, on every node.
inline constexpr std::array<std::string_view, 10> system_directories{
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys/devices/system/cpu"};
inline constexpr std::string_view system_path = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";

inline constexpr uid_t nobody = 65534;

// What tasks can talk to, beyond their own processes.
enum class Reach : std::uint8_t { nothing, network };

struct SandboxPlan {
  Home home;  // Never to be seen, even inside an exposed directory.
  std::vector<std::string> exposed;
  Reach reach{};
  bool namespaces = true;      // Without them, only Landlock and seccomp are left.
  bool become_nobody = false;  // Root's tasks must not own the system's files.
  Bytes filter;                // For system calls. It depends on `reach` and `namespaces`.
};

// A runner's grip on the outside, which its tasks do not share.
struct Sandbox {
  Fd folders;
  Fd work;
  std::vector<Fd> scratch;  // Emptied after each task.
  std::string temporary;    // As tasks name it.
  Fd saved;                 // Where tasks put their checkpoints. Empty unless the job has them.
  std::string saved_path;   // As tasks name it.
  Fd ruleset;               // Empty on a kernel without Landlock.
};

// Makes the workspace, and moves this process into it for good.
Sandbox confine(const SandboxPlan& plan, const std::string& workspace, const RunnerOrder& order);

}  // namespace potluck::host
