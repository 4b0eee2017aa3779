#include "node/host/runner.hpp"

#include <unistd.h>

#include "node/host/checkpoint.hpp"
#include "node/host/task_process.hpp"
#include "node/host/workspace.hpp"
#include "protocol/codec.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::host {
namespace {

// The job asked for something impossible, so trying again, or elsewhere, would not help.
bool is_the_jobs_fault(const std::system_error& error) {
  const int code = error.code().value();
  return code == ENOTDIR || code == EEXIST || code == ELOOP || code == ENAMETOOLONG;
}

class Runner {
 public:
  Runner(const SandboxPlan& plan, const std::string& workspace, const RunnerOrder& order, int socket)
      : socket_(socket),
        sandbox_(confine(plan, workspace, order)),
        folder_(sandbox_.folders.get(), order.job),
        workspace_(sandbox_, folder_),
        checkpoints_(sandbox_, workspace_, folder_),
        process_(plan, sandbox_, socket) {}

  void serve() {
    while (const auto message = receive_frame(socket_)) {
      if (*message == interruption) continue;
      const auto group = decode<Group>(*message);
      if (!group || !run_group(*group)) break;
    }
    workspace_.clear();
  }

 private:
  enum class Fate : std::uint8_t { ended, returned, abandoned };

  struct Run {
    const Launch& launch;
    bool live = false;
    Result result;
    Progress progress;
    bool interrupted = false;
  };

  bool run_group(const Group& group) {
    unstarted_ = static_cast<std::uint32_t>(group.launches.size());
    deadline_ = time_awake() + group_time_limit;
    std::size_t bytes = 0;
    for (auto launch = group.launches.begin(); unstarted_ > 0; ++launch) {
      --unstarted_;
      Run run{*launch, group.live, {.task = launch->task, .attempt = launch->attempt}, Progress(folder_)};
      const Fate fate = run_task(run);
      if (fate == Fate::abandoned) return false;
      if (fate == Fate::returned) {
        ++unstarted_;
        break;
      }
      bytes += weight_of(news_.results.emplace_back(std::move(run.result)));
      if (run.interrupted || bytes > limits::page_bytes || time_awake() >= deadline_) break;
    }
    return close_group();
  }

  // Sends the results so far, and gives back the tasks that have not begun.
  bool close_group() {
    news_.returned = std::exchange(unstarted_, 0);
    return send_frame(socket_, encode(std::exchange(news_, {})));
  }

  Fate run_task(Run& run) {
    Result& result = run.result;
    result.started = now().wall;
    try {
      prepare(run);
      process_.start(run.launch, result);
    } catch (const std::system_error& error) {
      if (!is_the_jobs_fault(error)) throw;
      result.problem = error.what();
    }
    if (result.problem.empty() && !attend(run)) return Fate::abandoned;
    result.finished = now().wall;
    workspace_.reclaim();
    if (save_checkpoint(run) || (run.interrupted && result.exit_code != 0 && result.problem.empty())) {
      workspace_.clear();
      return Fate::returned;
    }
    result.out = run.progress.out.finish();
    result.err = run.progress.err.finish();
    workspace_.harvest(run.launch, result);
    return Fate::ended;
  }

  void prepare(Run& run) {
    workspace_.stage(run.launch);
    if (!run.launch.checkpoints || !run.launch.checkpoint) return;
    if (const auto run_time = checkpoints_.restore(*run.launch.checkpoint, consumer_for(run))) {
      run.progress.run_time = *run_time;
      return;
    }
    run.result.remark = "its checkpoint was missing or damaged, so it started from the beginning";
    workspace_.clear();
    workspace_.stage(run.launch);
  }

  bool save_checkpoint(Run& run) {
    if (!run.launch.checkpoints || run.result.exit_code != checkpoint_exit_code || !run.result.problem.empty())
      return false;
    auto saved = checkpoints_.save(run.launch, run.progress);
    if (saved) {
      news_.checkpoint = std::move(*saved);
    } else {
      run.result.problem = std::move(saved.error());
    }
    return saved.has_value();
  }

  // False if the node has said stop.
  bool attend(Run& run) {
    const Duration timeout = run.launch.timeout;
    const Duration began = time_awake() - run.progress.run_time;
    Duration time_limit = timeout > 0s ? began + std::min(timeout, longest_run_time) : TaskProcess::never;
    const TaskProcess::Consumer consume = consumer_for(run);
    while (true) {
      const bool holds_others_up = unstarted_ > 0 || !news_.results.empty();
      const auto state =
          process_.wait(holds_others_up ? std::min(deadline_, time_limit) : time_limit, consume, run.result);
      if (state == TaskProcess::State::ended) break;
      if (state == TaskProcess::State::abandoned) return false;
      if (state == TaskProcess::State::called) {
        if (receive_frame(socket_) != interruption) return false;
        if (!std::exchange(run.interrupted, true)) process_.interrupt();
      } else if (time_awake() >= time_limit) {
        time_limit = TaskProcess::never;
        end_with(run, sprint("it ran for longer than its time-out of {}", describe(timeout)));
      } else if (!close_group()) {
        return false;
      }
    }
    run.progress.run_time = time_awake() - began;
    return true;
  }

  TaskProcess::Consumer consumer_for(Run& run) {
    return [this, &run](TaskProcess::Stream stream, std::string_view bytes) { take_output(run, stream, bytes); };
  }

  void take_output(Run& run, TaskProcess::Stream stream, std::string_view bytes) {
    ContentWriter& out = run.progress.out;
    ContentWriter& err = run.progress.err;
    const bool is_out = stream == TaskProcess::Stream::out;
    if (run.live && out.size() + err.size() < limits::live_output_bytes) {
      LiveOutput output{.attempt = run.launch.attempt, .out_offset = out.size(), .err_offset = err.size()};
      (is_out ? output.out : output.err) = bytes;
      send_frame(socket_, encode(SlotNews{.live = std::move(output)}));
    }
    ContentWriter& writer = is_out ? out : err;
    const std::uint64_t room = limits::output_bytes - writer.size();
    writer.append(bytes.substr(0, room));
    if (bytes.size() <= room) return;
    end_with(run, sprint("it printed over {} MiB; write to a file instead", limits::output_bytes / limits::mib));
  }

  void end_with(Run& run, std::string problem) const {
    run.result.problem = std::move(problem);
    process_.kill();
  }

  int socket_;
  Sandbox sandbox_;
  Folder folder_;
  Workspace workspace_;
  Checkpoints checkpoints_;
  TaskProcess process_;
  SlotNews news_;
  std::uint32_t unstarted_ = 0;
  Duration deadline_{};  // Of the group, by `time_awake`.
};

}  // namespace

void run_runner(const SandboxPlan& plan, const std::string& workspace, const RunnerOrder& order, int socket) {
  try {
    Runner(plan, workspace, order, socket).serve();
  } catch (const std::exception& error) {
    send_frame(socket, encode(SlotNews{.fault = error.what()}));
    _exit(1);
  }
  _exit(0);
}

}  // namespace potluck::host
