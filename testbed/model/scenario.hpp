// An experiment as its file describes it, before anything is drawn. docs/scenarios.md explains each member.
#pragma once

#include <optional>
#include <string>

#include "protocol/limits.hpp"
#include "testbed/model/distribution.hpp"
#include "testbed/model/traces.hpp"

namespace potluck::testbed {

// Counts through the groups in file order, from 0.
using NodeIndex = std::uint32_t;

enum class Departure : std::uint8_t {
  crash,   // The process dies, and its links close.
  vanish,  // A power cut: silence, and unsynced writes are lost.
  sleep,   // Silence, after which the node and its tasks carry on.
  leave,   // As by `potluck down`.
};

struct LinkPlan {
  Distribution latency;  // One way.
  Distribution bandwidth = Distribution::constant(1e9);
};

struct NetworkPlan {
  LinkPlan local{Distribution::constant(250e-6)};
  LinkPlan wide{Distribution::constant(50e-3)};
  std::shared_ptr<const LatencyMatrix> matrix;  // In place of the wide latency.
  std::vector<std::size_t> places;              // Each cluster's row in it.
};

struct Churn {
  Departure how{};
  Distribution up;
  Distribution down;
  std::shared_ptr<const Availability> trace;  // In place of those two.
  Duration from{};
};

// The owner's own programs, which take a share of the processor that is drawn afresh now and then.
struct Background {
  Distribution load;
  Distribution every;
};

struct NodeGroup {
  std::string name;
  Distribution slots = Distribution::constant(1);
  Distribution speed = Distribution::constant(1);
  Duration disk_latency = 1ms;
  std::string policy;
  std::optional<Churn> churn;
  std::optional<Background> background;
};

struct Seat {
  std::string name;
  std::size_t group = 0;
  std::size_t cluster = 0;
};

// A bag is one such job.
struct JobStream {
  std::uint32_t jobs = 1;
  Distribution gap;
  Distribution tasks = Distribution::constant(1);
  Distribution work;
  Distribution input;
  Distribution output;
};

struct Workload {
  struct Log {
    std::shared_ptr<const JobLog> log;
    std::size_t jobs = 0;
    double time_scale = 1;
    double load = 1;
  };
  struct Flow {
    std::shared_ptr<const Workflow> workflow;
    double time_scale = 1;
    bool data = true;
  };

  struct Checkpoints {
    Duration every{};
    Distribution size;
  };

  std::variant<JobStream, Log, Flow> jobs;
  std::optional<Checkpoints> checkpoints;
  std::vector<NodeIndex> at_nodes;
  Duration at{};
  std::optional<Distribution> deadline;
  double weight = 1;
};

struct Fault {
  struct Outage {
    Departure how;
  };
  struct Partition {
    std::vector<std::vector<NodeIndex>> sides;
    bool one_way = false;  // Only what goes from an earlier side to a later one is held.
  };
  struct Slow {
    double factor = 1;
  };
  struct SlowDisk {
    Duration latency{};
  };
  struct FullDisk {};
  struct ClockJump {
    Duration by{};
  };

  std::variant<Outage, Partition, Slow, SlowDisk, FullDisk, ClockJump> kind;
  std::vector<NodeIndex> among;
  std::size_t count = 0;  // This many of them are drawn.
  Duration at{};
  std::optional<Duration> lasts;
  std::string source;  // FILE:LINE
};

struct Scenario {
  std::string name;
  std::string policy = "adaptive";  // Of the groups that have none of their own.
  std::uint32_t keepers = limits::keepers;
  Duration warm_up = 60s;
  std::optional<Duration> duration;
  NetworkPlan network;
  std::vector<std::string> clusters;
  std::vector<NodeGroup> groups;
  std::vector<Seat> nodes;
  std::vector<Workload> workloads;
  std::vector<Fault> faults;
  std::vector<std::string> notes;  // What the file asks for that has no effect.

  [[nodiscard]] std::string policies_in_words() const;  // Such as "crs", or "crs + none".
  [[nodiscard]] const NodeGroup& group_of(NodeIndex node) const { return groups[nodes[node].group]; }
  [[nodiscard]] const std::string& policy_of(NodeIndex node) const {
    return group_of(node).policy.empty() ? policy : group_of(node).policy;
  }
};

// "crash", "slow_disk" and so on, as in the file.
std::string_view to_string(Departure how);
std::string_view name_of(const Fault& fault);

}  // namespace potluck::testbed
