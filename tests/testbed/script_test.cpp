// What is drawn for a seed.

#include "testbed/model/script.hpp"

#include <cmath>

#include "tests/support/experiment.hpp"

namespace potluck::test {
namespace {

using testbed::Comings;
using testbed::Distribution;

TEST_CASE(
    "each distribution has its mean and its variance, and a period under way has the remainder that theory gives") {
  struct Known {
    Distribution distribution;
    double mean;
    double mean_square;
  };
  const auto listed = std::make_shared<const std::vector<double>>(std::vector{1.0, 2.0, 9.0});
  for (const auto& [distribution, mean, mean_square] :
       {Known{Distribution::constant(3), 3, 9}, Known{Distribution::exponential(2), 2, 8},
        Known{{Distribution::Uniform{1, 3}}, 2, 13.0 / 3},
        Known{{Distribution::Lognormal{2, 0.5}}, 2, 4 * std::exp(0.25)}, Known{{Distribution::Weibull{0.5, 1}}, 2, 24},
        Known{{Distribution::Gamma{0.4, 5}}, 2, 14}, Known{{Distribution::Gamma{3, 1}}, 3, 12},
        Known{{Distribution::Listed{listed}}, 4, 86.0 / 3}}) {
    INFO(distribution.form.index());
    constexpr int draws = 400'000;
    Random random(7);
    double sum = 0;
    double squares = 0;
    double remainders = 0;
    for (int draw = 0; draw < draws; ++draw) {
      const double value = distribution.draw(random);
      sum += value;
      squares += value * value;
      remainders += distribution.draw_remainder(random);
    }
    CHECK(distribution.mean() == within(1e-9, mean));
    CHECK(sum / draws == within(0.01, mean));
    CHECK(squares / draws == within(0.04, mean_square));
    CHECK(remainders / draws == within(0.02, mean_square / (2 * mean)));
  }
}

TEST_CASE("churn starts in its steady state, and stays there") {
  const auto scenario = scenario_of(
      "duration: 1s\n"
      "nodes: {a: {count: 20000, churn: {up: {weibull: {shape: 0.5, scale: 90m}}, down: {uniform: {min: 0, max: "
      "2h}}}}}");
  for (const Duration when : {Duration(0s), Duration(10min), Duration(1h), Duration(9h)}) {
    int up = 0;
    for (testbed::NodeIndex node = 0; node < 20'000; ++node) {
      Comings comings(scenario, 1, node);
      while (comings.next_change().value() <= when) comings.advance();
      up += comings.up() ? 1 : 0;
    }
    CHECK(up == within(0.015, 15'000));
  }
}

TEST_CASE("a node follows a host of the trace from the given time, and round again") {
  const auto scenario = scenario_of("duration: 1s\nnodes: {a: {churn: {trace: t.avt, from: 15s}}}", {},
                                    {{"dir/t.avt", "h 2 0 20 50 100\n"}});
  Comings comings(scenario, 1, 0);
  std::vector<std::pair<bool, Duration>> spells;
  for (int spell = 0; spell < 5; ++spell, comings.advance())
    spells.emplace_back(comings.up(), comings.next_change().value());
  CHECK(spells ==
        std::vector<std::pair<bool, Duration>>{{true, 5s}, {false, 35s}, {true, 85s}, {true, 105s}, {false, 135s}});
}

TEST_CASE("nodes get different hosts of a trace while there are enough") {
  const auto scenario = scenario_of("duration: 1s\nnodes: {a: {count: 3, churn: {trace: t.avt}}}", {},
                                    {{"dir/t.avt", "x 1 0 10\ny 1 0 20\nz 1 0 30\n"}});
  for (std::uint64_t seed = 1; seed < 20; ++seed) {
    Duration sum{};
    for (const testbed::NodeIndex node : {0, 1, 2}) sum += Comings(scenario, seed, node).next_change().value();
    CHECK(sum == 60s);
  }
}

TEST_CASE("a whole number from a range is as likely at the ends as between them") {
  const History history = testbed::draw_history(
      scenario_of("duration: 1s\nnodes: {a: {count: 9000, slots: {uniform: {min: 2, max: 4}}}}"), 1);
  for (const std::uint32_t slots : {2, 3, 4})
    CHECK(std::ranges::count(history.nodes, slots, &testbed::NodeRecord::slots) == within(0.06, 3000));
}

TEST_CASE("changing one part of a scenario leaves the draws of the others alone") {
  const std::string yaml =
      "nodes: {a: {count: 3}, b: {count: 3, speed: {exponential: {mean: 1}}}}\n"
      "workload: {stream: {jobs: 50, rate: 1/s, work: {exponential: {mean: 1s}}}}";
  const History plain = testbed::draw_history(scenario_of(yaml), 4);
  const History changed =
      testbed::draw_history(scenario_of(yaml, {{"nodes.a.count", "5"}, {"workload.stream.rate", "2/s"}}), 4);
  CHECK(changed.nodes.back().speed == plain.nodes.back().speed);
  CHECK(changed.tasks.back().work == plain.tasks.back().work);
  CHECK(to_seconds(changed.jobs.back().at) == within(1e-6, to_seconds(plain.jobs.back().at) / 2));
  CHECK(testbed::draw_history(scenario_of(yaml), 5).tasks.back().work != plain.tasks.back().work);
}

}  // namespace
}  // namespace potluck::test
