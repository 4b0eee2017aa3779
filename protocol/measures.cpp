#include "protocol/measures.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr Duration shortest_divisor = 1ms;  // Or a task of no length would have a slowdown without end.

// Doubles that are not negative order as their bits do. Seven bits of the fraction make steps of 1/128.
constexpr unsigned dropped_bits = 52 - 7;

double percentile(const std::vector<Series::Bucket>& buckets, std::uint64_t count, std::uint64_t per_cent) {
  std::uint64_t seen = 0;
  for (const Series::Bucket& bucket : buckets) {
    seen += bucket.count;
    if (seen * 100 >= count * per_cent) return bucket.sum / bucket.count;
  }
  return 0;
}

}  // namespace

void for_each_figure(const Spread& spread, std::string_view name,
                     const std::function<void(std::string key, double value)>& visit) {
  const std::array<std::pair<std::string_view, double>, 7> figures{{{"mean", spread.mean},
                                                                    {"weighted", spread.weighted},
                                                                    {"p50", spread.p50},
                                                                    {"p90", spread.p90},
                                                                    {"p95", spread.p95},
                                                                    {"p99", spread.p99},
                                                                    {"max", spread.max}}};
  for (const auto& [prefix, value] : figures) visit(sprint("{}_{}", prefix, name), value);
}

void Series::add(double value, double weight, Precision precision) {
  const std::uint64_t key = std::bit_cast<std::uint64_t>(value) >> (precision == Precision::exact ? 0 : dropped_bits);
  auto bucket = std::ranges::lower_bound(buckets, key, {}, &Bucket::key);
  if (bucket == buckets.end() || bucket->key != key) bucket = buckets.insert(bucket, {key});
  ++bucket->count;
  bucket->sum += value;
  weights += weight;
  weighted_sum += weight * value;
  max = std::max(max, value);
}

Spread Series::spread() const {
  std::uint64_t count = 0;
  double sum = 0;
  for (const Bucket& bucket : buckets) {
    count += bucket.count;
    sum += bucket.sum;
  }
  if (count == 0) return {};
  const double mean = sum / static_cast<double>(count);
  const auto at = [&](std::uint64_t per_cent) { return std::min(percentile(buckets, count, per_cent), max); };
  return {mean, weights > 0 ? weighted_sum / weights : mean, at(50), at(90), at(95), at(99), max};
}

// No less than the run time, whatever a clock did meanwhile.
Duration response_of(Duration waited_and_ran, Duration run) { return std::max({waited_and_ran, run, Duration{}}); }

double response_over(Duration response, Duration time) {
  return to_seconds(std::max(response, shortest_divisor)) / to_seconds(std::max(time, shortest_divisor));
}

}  // namespace potluck
