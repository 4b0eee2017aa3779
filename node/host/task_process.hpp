// Starts one task after another from a runner, and sees to it that nothing outlives its task.
#pragma once

#include <functional>
#include <map>

#include "node/host/sandbox.hpp"
#include "protocol/launch.hpp"
#include "protocol/result.hpp"

namespace potluck::host {

// As shells report them.
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;
inline constexpr int signal_base = 128;

inline constexpr std::string_view missing_program_advice =
    "install it on that node, start the node with --expose DIR, or ship it and call it as ./NAME";

class TaskProcess {
 public:
  enum class Stream : std::uint8_t { out, err };
  enum class State : std::uint8_t { ended, overdue, called, abandoned };
  using Consumer = std::function<void(Stream, std::string_view)>;

  // Takes over this process's standard streams, which every task then inherits. A task is abandoned when
  // `lifeline` closes.
  TaskProcess(const SandboxPlan& plan, const Sandbox& sandbox, int lifeline);
  TaskProcess(const TaskProcess&) = delete;
  TaskProcess& operator=(const TaskProcess&) = delete;
  ~TaskProcess() { sweep(); }

  // A program that cannot be run becomes the result's problem.
  void start(const Launch& launch, Result& result);

  // Passes on output until the task has ended and all it started is dead, until `time_awake` reaches the
  // deadline, or until there is something to read on the lifeline.
  State wait(Duration deadline, const Consumer& consume, Result& result);
  void interrupt() const;  // SIGTERM, to its process group.
  void kill() const;

  static constexpr Duration never = Duration::max();

 private:
  std::vector<Bytes> environment_of(const Launch& launch) const;
  std::string find_program(const Bytes& word, std::string_view path);
  int spawn(const std::string& program, std::span<const Bytes> words, std::span<const Bytes> environment);
  bool read_from(Stream stream, const Consumer& consume);
  std::optional<int> reap();
  void sweep() const;

  int ruleset_;
  int lifeline_;
  std::vector<Bytes> defaults_;
  std::string exposed_path_;
  std::string saved_path_;
  std::array<Fd, 2> streams_;
  Fd child_signals_;
  std::map<std::pair<Bytes, Bytes>, std::string> programs_;  // By PATH and name.
  pid_t task_ = 0;
};

// Blocks SIGCHLD, and returns a descriptor that is readable when it is pending.
Fd watch_children();
void clear_child_signal(int watch);

}  // namespace potluck::host
