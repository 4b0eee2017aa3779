// How a task ended, and how a job stands.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "protocol/files.hpp"
#include "protocol/measures.hpp"

namespace potluck {

enum class Ending : std::uint8_t {
  ran,
  unstartable,  // Its program is missing there, or cannot be executed. Nothing ran.
  lost,         // Nobody knows. A late result replaces this one.
};
constexpr Ending last_of(Ending /*kind*/) { return Ending::lost; }

enum class Grade : std::uint8_t { succeeded, failed, lost };
constexpr Grade last_of(Grade /*kind*/) { return Grade::lost; }

enum class Reign : std::uint64_t {};  // One unbroken spell of one lead. Random.

// A task never gets two results with one stamp.
struct Stamp {
  Reign reign{};
  std::uint32_t retried = 0;  // How often the job had been.
  Grade grade{};
  friend bool operator==(const Stamp&, const Stamp&) = default;
};

// An attempt that did not end its task.
struct Setback {
  // Where two keepers disagree, the later in this list is right.
  enum class Cause : std::uint8_t {
    node_died,  // Within a minute of the start, and not heard from since in that life.
    node_lost,
    node_left,
    node_unfit,  // It failed on a node that fails whatever it takes.
    failed,
  };

  Attempt attempt{};
  NodeId node;
  std::string node_name;
  std::uint64_t boot = 0;
  WallTime when{};
  Cause cause{};
  std::string detail;  // How it failed.
};
constexpr Setback::Cause last_of(Setback::Cause /*kind*/) { return Setback::Cause::failed; }

struct Result {
  Task task{};
  Attempt attempt{};
  NodeId node;
  std::string node_name;
  WallTime started{};
  WallTime finished{};
  WallTime accepted{};         // By the lead's clock.
  std::int32_t exit_code = 0;  // 128 plus the signal's number, if one ended it.
  std::string signal;          // Such as "SIGSEGV".
  std::string problem;         // Why the task failed whatever its exit code.
  std::string remark;          // Worth telling, but no failure.
  Content out;
  Content err;
  std::vector<File> files;  // All that it made or changed.
  Ending ending{};
  Stamp stamp;  // The lead fills in these two.
  std::vector<Setback> history;

  [[nodiscard]] bool succeeded() const { return exit_code == 0 && problem.empty(); }
  [[nodiscard]] Grade grade() const;
  [[nodiscard]] Duration run_time() const;
};

std::string_view to_string(Grade grade);

// "exit code 3", "killed by SIGSEGV", or the problem. Empty for a success.
std::string cause_of_failure(const Result& result);

// The result of a failed attempt, as an entry in its task's history.
Setback setback_of(const Result& result, Setback::Cause cause);

std::vector<Blob> blobs_of(const Result& result);

// Roughly what it takes in memory and in a message.
std::size_t weight_of(const Result& result);

// Fails a result that lacks a declared output, or whose files could not be delivered safely.
void vet(Result& result, std::span<const Bytes> declared_outputs);

// Output of a task that is still running.
struct LiveOutput {
  NodeId node;
  Attempt attempt{};
  std::uint64_t out_offset = 0;
  std::uint64_t err_offset = 0;
  Bytes out;
  Bytes err;

  template <class Other>
  [[nodiscard]] bool same_attempt(const Other& other) const {
    return node == other.node && attempt == other.attempt;
  }
};

enum class JobState : std::uint8_t { waiting, running, succeeded, failed, cancelled };
constexpr JobState last_of(JobState /*kind*/) { return JobState::cancelled; }
std::string_view to_string(JobState state);

struct Tally {
  NodeId node;
  std::string name;
  std::uint32_t tasks = 0;
  std::uint32_t failed = 0;  // Of those.
  Duration work{};           // On the others.
};

struct JobStatus {
  JobId id{};
  Bytes name;
  JobState state{};
  NodeId lead;                       // Or, of a job that is over, whichever keeper answered.
  std::vector<std::string> keepers;  // Names, the lead's first.
  WallTime submitted{};
  WallTime finished{};
  std::uint32_t tasks = 0;
  std::uint32_t succeeded = 0;
  std::uint32_t failed = 0;
  std::uint32_t running = 0;
  std::vector<Tally> tallies;  // In order of node.
  std::string obstacle;        // Why no known node can run it, if none can.
  JobMeasures measures;
  std::uint32_t lost = 0;  // Of the failed.
  std::uint32_t retried = 0;
  std::uint32_t copies = 0;  // Keepers that are known to have it, in the answer to a submission.

  [[nodiscard]] std::uint32_t ended() const { return succeeded + failed; }
  [[nodiscard]] bool over() const { return state != JobState::waiting && state != JobState::running; }
};

// Of a job that is over: from its submission to its end.
inline Duration makespan_of(const JobStatus& job) { return job.finished - job.submitted; }

}  // namespace potluck
