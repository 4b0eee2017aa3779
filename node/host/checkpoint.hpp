// All that a task needs in order to go on, here or on another machine, packed into one content.
#pragma once

#include <expected>

#include "node/host/task_process.hpp"
#include "node/host/workspace.hpp"
#include "protocol/limits.hpp"

namespace potluck::host {

inline constexpr Duration longest_run_time = 24h * 365 * 100;  // Sums of these do not overflow.

// What an attempt has to show so far, besides files.
struct Progress {
  explicit Progress(const Folder& folder) : out(folder, limits::inline_bytes), err(folder, limits::inline_bytes) {}

  ContentWriter out;
  ContentWriter err;
  Duration run_time{};
};

// Neither direction follows a link, and nothing of the task may be running meanwhile.
class Checkpoints {
 public:
  Checkpoints(const Sandbox& sandbox, const Workspace& workspace, Folder folder)
      : sandbox_(sandbox), workspace_(workspace), folder_(std::move(folder)) {}

  // Packs the saved state, the progress, and how the task's directory differs from its inputs. The error is
  // the task's own problem; the machine's are thrown.
  [[nodiscard]] std::expected<Content, std::string> save(const Launch& launch, const Progress& progress) const;

  // Unpacks over a freshly staged workspace, passes on the output, and returns the run time. If the checkpoint
  // is missing or damaged, it returns nothing and passes on nothing, and the workspace must be staged anew.
  [[nodiscard]] std::optional<Duration> restore(const Content& checkpoint, const TaskProcess::Consumer& consume) const;

 private:
  const Sandbox& sandbox_;
  const Workspace& workspace_;
  Folder folder_;
};

}  // namespace potluck::host
