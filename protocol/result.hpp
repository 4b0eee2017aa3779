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

  [[nodiscard]] bool succeeded() const { return exit_code == 0 && problem.empty(); }
};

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
};

struct JobStatus {
  JobId id{};
  Bytes name;
  JobState state{};
  NodeId lead;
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

  [[nodiscard]] std::uint32_t ended() const { return succeeded + failed; }
  [[nodiscard]] bool over() const { return state != JobState::waiting && state != JobState::running; }
};

// Of a job that is over: from its submission to its end.
inline Duration makespan_of(const JobStatus& job) { return job.finished - job.submitted; }

}  // namespace potluck
