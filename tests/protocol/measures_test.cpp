#include "protocol/measures.hpp"

#include "protocol/random.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

TEST_CASE("a percentile is the least value that so many per cent do not exceed") {
  Series series;
  for (int value = 1; value <= 200; ++value) series.add(value, value <= 100 ? 3 : 1, Series::Precision::exact);
  const Spread spread = series.spread();
  CHECK(spread.mean == 100.5);
  CHECK(spread.weighted == 75.5);
  CHECK(spread.p50 == 100);
  CHECK(spread.p90 == 180);
  CHECK(spread.p95 == 190);
  CHECK(spread.p99 == 198);
  CHECK(spread.max == 200);
  CHECK(Series().spread().max == 0);
}

TEST_CASE("a coarse series stays small, and within 1%") {
  Series series;
  Random random(3);
  for (int count = 0; count < 200'000; ++count) series.add(static_cast<double>(1 + random.below(100'000)) / 100, 1);
  CHECK(series.buckets.size() < 1500);
  CHECK(series.spread().p50 == doctest::Approx(500).epsilon(0.01));
  CHECK(series.spread().p99 == doctest::Approx(990).epsilon(0.01));
}

TEST_CASE("no task has a slowdown under 1, or without end") {
  CHECK(response_over(response_of(-1h, 2s), 2s) == 1);
  CHECK(response_over(0s, 0s) == 1);
  CHECK(response_over(1s, 0s) == 1000);
}

}  // namespace
}  // namespace potluck::test
