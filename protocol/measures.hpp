// How well tasks were served. `potluck status` and the testbed both take their definitions from here.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "protocol/time.hpp"

namespace potluck {

struct Spread {
  double mean = 0;
  double weighted = 0;
  double p50 = 0;
  double p90 = 0;
  double p95 = 0;
  double p99 = 0;
  double max = 0;
};

// Gives each figure under its name in JSON, such as "p99_response_s" for the `name` "response_s".
void for_each_figure(const Spread& spread, std::string_view name,
                     const std::function<void(std::string key, double value)>& visit);

// Numbers that are not negative, in little space however many there are.
struct Series {
  enum class Precision : std::uint8_t {
    coarse,  // Percentiles are right to within 1%.
    exact,   // Space grows with the count. Add in ascending order, or time does too.
  };

  struct Bucket {
    std::uint64_t key = 0;
    std::uint32_t count = 0;
    double sum = 0;
  };

  std::vector<Bucket> buckets;  // Ascending.
  double weights = 0;
  double weighted_sum = 0;
  double max = 0;

  void add(double value, double weight, Precision precision = Precision::coarse);

  // A percentile is the least value that so many per cent do not exceed.
  [[nodiscard]] Spread spread() const;
};

// From a job's submission until its ledger had the task's result.
Duration response_of(Duration waited_and_ran, Duration run);

// Over the time that the task ran, this is its slowdown; over its time on a node of speed 1, its stretch.
double response_over(Duration response, Duration time);

// What a ledger gathers as results come in.
struct TaskSeries {
  Series response;  // Seconds. Both are weighted by run time.
  Series slowdown;
};

struct JobMeasures {
  Duration work{};  // The run times of the results, added up.
  Spread response;
  Spread slowdown;
  std::uint64_t migrations = 0;  // A task counts each time that it moves from one node's queue to another's.
};

}  // namespace potluck
