// What trace files hold, whatever their format. testbed/traces/ reads them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/time.hpp"

namespace potluck::testbed {

struct JobLog {
  struct Entry {
    Duration submitted{};  // After the first usable record.
    Duration run{};
    std::uint32_t cpus = 0;
  };

  std::uint64_t records = 0;
  std::vector<Entry> usable;  // Those with a run time and CPUs, in order of submission.
};

struct Workflow {
  struct DataFile {
    std::string name;
    std::uint64_t bytes = 0;
  };

  // Its numbers are places in `steps` and `files`, ascending and without repeats.
  struct Step {
    std::string name;
    Duration work{};
    std::vector<std::uint32_t> parents;
    std::vector<std::uint32_t> inputs;
    std::vector<std::uint32_t> outputs;
  };

  std::string name;
  std::vector<Step> steps;  // In file order. There is no cycle.
  std::vector<DataFile> files;
};

struct Availability {
  struct Interval {
    Duration begin{};  // After the start of the trace.
    Duration end{};
  };

  struct Host {
    std::string name;
    std::vector<Interval> up;  // Ascending. None is empty, and none touches the next.
  };

  std::vector<Host> hosts;      // In file order.
  std::uint64_t intervals = 0;  // Of up time, as the file lists them: before any were joined or dropped.
  Duration length{};
};

struct LatencyMatrix {
  std::vector<std::string> places;
  std::vector<Duration> round_trips;  // Row by row.

  [[nodiscard]] Duration round_trip(std::size_t from, std::size_t to) const {
    return round_trips.at((from * places.size()) + to);
  }
};

}  // namespace potluck::testbed
