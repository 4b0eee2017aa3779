// What a run was meant to do and what happened in it, as seen from outside the nodes. Simulated and real
// runs leave the same record, and every measure, event and picture is made from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/ids.hpp"
#include "testbed/model/digest.hpp"
#include "testbed/model/scenario.hpp"

namespace potluck::testbed {

// A place in `History::jobs`.
using JobIndex = std::uint32_t;

struct NodeRecord {
  std::string name;
  std::string cluster;
  std::uint32_t slots = 0;
  double speed = 1;
};

struct TaskRecord {
  Duration work{};                       // Its run time on a node of speed 1.
  std::optional<Instant> accepted;       // When its ledger had a result.
  std::optional<std::size_t> execution;  // The one that the result came from.
};

struct JobRecord {
  // Drawn before the run.
  std::string name;  // Of a workflow's step.
  std::size_t workload = 0;
  Duration at{};                // After the start. A step also waits for its parents.
  std::optional<Duration> due;  // After the start.
  double weight = 1;
  std::uint64_t pick = 0;  // Decides where it is submitted.
  std::uint64_t input_bytes = 0;
  std::uint64_t output_bytes = 0;  // Of each task.
  std::optional<Duration> saves_every;
  std::uint64_t checkpoint_bytes = 0;
  std::vector<JobIndex> children;
  std::uint32_t parents = 0;
  std::size_t first_task = 0;  // In `History::tasks`.
  std::uint32_t tasks = 0;

  // Seen in the run.
  std::optional<Instant> submitted;  // When it was first ready to be, even if no node was up to take it.
  std::optional<JobId> id;           // Of the latest try at submitting it.
  NodeIndex origin = 0;
  std::vector<NodeIndex> keepers;  // All that have had its ledger.
  bool acknowledged = false;
  std::optional<Instant> finished;
};

// One start of a task.
struct Execution {
  enum class Ending : std::uint8_t {
    running,
    finished,
    stopped,  // By its node.
    killed,   // With its node.
    saved,    // With a checkpoint.
    timed_out,
  };

  NodeIndex node = 0;
  JobId job{};
  Task task{};
  Attempt attempt{};
  Instant started{};
  Instant ended{};  // For one that is running: as far as `work` has been counted.
  Duration work{};  // Done, as time on a node of speed 1.
  Ending ending{};
  std::optional<JobIndex> job_index;
  bool useful = false;                 // Its result is the ledger's, or went on from its checkpoint.
  std::optional<std::size_t> resumes;  // The one whose checkpoint it went on from.

  [[nodiscard]] bool finished() const { return ending == Ending::finished; }
};

// A batch that its receiver accepted.
struct Migration {
  Instant at{};
  NodeIndex from = 0;
  NodeIndex to = 0;
  JobIndex job = 0;
  std::uint32_t tasks = 0;
};

// A time during which something was wrong with a node, whether by churn or by a listed fault.
struct Trouble {
  NodeIndex node = 0;
  std::string_view kind;               // As `name_of` a fault gives it. A partition has one for each node on a side.
  std::optional<Departure> departure;  // If the node was down.
  Instant begin{};                     // Before the start, for a node that starts down.
  std::optional<Instant> end;
};

// Nothing gets from the nodes marked in `from` to those marked in `to`.
struct Cut {
  std::vector<bool> from;
  std::vector<bool> to;
  Instant begin{};
  std::optional<Instant> end;

  [[nodiscard]] bool holds(NodeIndex sender, NodeIndex receiver) const {
    return sender < from.size() && receiver < to.size() && from[sender] && to[receiver];
  }
};

// A node gave up on a peer.
struct Suspicion {
  Instant at{};
  NodeIndex by = 0;
  NodeIndex of = 0;
  bool false_alarm = false;
  std::string reason;  // From its log.
};

// From this moment on, over all nodes that are up.
struct Capacity {
  Instant at{};
  std::uint64_t slots = 0;
  double speed = 0;  // Of all those slots together, less what background load takes.
};

// Counted as it goes over TCP: encrypted, with handshakes, and without the headers of TCP and IP.
struct Traffic {
  struct Flow {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  Flow near;
  Flow far;
  std::vector<std::uint64_t> sent_by;  // Bytes, for each node.
};

struct Violation {
  Instant at{};
  std::string guarantee;  // Its name in docs/testbed.md.
  std::string what;
};

struct History {
  std::string scenario;
  std::string policy;
  std::uint64_t seed = 0;
  bool real = false;

  std::vector<NodeRecord> nodes;
  std::vector<JobRecord> jobs;
  std::vector<TaskRecord> tasks;

  Instant start{};  // The end of the warm-up.
  Instant end{};
  std::vector<Execution> executions;  // Each list is in order of its first time.
  std::vector<Migration> migrations;  // Empty in a real run, whose messages cannot be read.
  std::vector<Trouble> troubles;
  std::vector<Cut> cuts;
  std::vector<Suspicion> suspicions;
  std::vector<Capacity> capacity;  // The first is at the start.
  std::vector<Violation> violations;
  std::vector<std::string> notes;

  std::uint64_t tasks_migrated = 0;
  Traffic traffic;           // From the start on.
  std::uint64_t events = 0;  // Handed to simulated nodes, the warm-up's included.
  Digest digest;

  [[nodiscard]] double seconds(Instant when) const { return to_seconds(when - start); }
  [[nodiscard]] const TaskRecord& task(JobIndex job, Task number) const {
    return tasks.at(jobs.at(job).first_task + std::to_underlying(number) - 1);
  }
};

}  // namespace potluck::testbed
