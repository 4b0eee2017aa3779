#include "node/host/runner.hpp"

#include <unistd.h>

#include "node/host/task_process.hpp"
#include "node/host/workspace.hpp"
#include "protocol/codec.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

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
        sandbox_(confine(plan, workspace, order.alias)),
        folder_(sandbox_.folders.get(), order.job),
        workspace_(sandbox_, folder_),
        process_(plan, sandbox_, socket) {}

  void serve() {
    while (const auto message = receive_frame(socket_)) {
      const auto group = decode<Group>(*message);
      if (!group || !run_group(*group)) break;
    }
    workspace_.clear();
  }

 private:
  bool run_group(const Group& group) {
    unstarted_ = static_cast<std::uint32_t>(group.launches.size());
    deadline_ = now().instant + group_time_limit;
    std::size_t bytes = 0;
    for (auto launch = group.launches.begin(); unstarted_ > 0; ++launch) {
      --unstarted_;
      std::optional<Result> result = run_task(*launch, group.live);
      if (!result) return false;
      bytes += weight_of(news_.results.emplace_back(std::move(*result)));
      if (bytes > limits::page_bytes || now().instant >= deadline_) break;
    }
    return close_group();
  }

  // Sends the results so far, and gives back the tasks that have not begun.
  bool close_group() {
    news_.returned = std::exchange(unstarted_, 0);
    return send_frame(socket_, encode(std::exchange(news_, {})));
  }

  // Nothing if the node has said stop.
  std::optional<Result> run_task(const Launch& launch, bool live) {
    Result result{.task = launch.task, .attempt = launch.attempt, .started = now().wall};
    try {
      workspace_.stage(launch);
      process_.start(launch, result);
    } catch (const std::system_error& error) {
      if (!is_the_jobs_fault(error)) throw;
      result.problem = error.what();
    }
    if (result.problem.empty() && !attend(result, live)) return std::nullopt;
    result.finished = now().wall;
    workspace_.harvest(launch, result);
    return result;
  }

  bool attend(Result& result, bool live) {
    ContentWriter out(folder_, limits::inline_bytes);
    ContentWriter err(folder_, limits::inline_bytes);
    const auto take = [&](TaskProcess::Stream stream, std::string_view bytes) {
      const bool is_out = stream == TaskProcess::Stream::out;
      if (live && out.size() + err.size() < limits::live_output_bytes) {
        LiveOutput output{.attempt = result.attempt, .out_offset = out.size(), .err_offset = err.size()};
        (is_out ? output.out : output.err) = bytes;
        send_frame(socket_, encode(SlotNews{.live = std::move(output)}));
      }
      ContentWriter& writer = is_out ? out : err;
      const std::uint64_t room = limits::output_bytes - writer.size();
      writer.append(bytes.substr(0, room));
      if (bytes.size() <= room) return;
      result.problem = sprint("it printed over {} MiB; write to a file instead", limits::output_bytes / limits::mib);
      process_.kill();
    };
    while (true) {
      const bool holds_others_up = unstarted_ > 0 || !news_.results.empty();
      const auto state = process_.wait(holds_others_up ? std::optional(deadline_) : std::nullopt, take, result);
      if (state == TaskProcess::State::ended) break;
      if (state == TaskProcess::State::abandoned || !close_group()) return false;
    }
    result.out = out.finish();
    result.err = err.finish();
    return true;
  }

  int socket_;
  Sandbox sandbox_;
  Folder folder_;
  Workspace workspace_;
  TaskProcess process_;
  SlotNews news_;
  std::uint32_t unstarted_ = 0;
  Instant deadline_{};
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
