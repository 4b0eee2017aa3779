// The simulator and the named policies, against queueing theory and their papers.

#include "tests/support/experiment.hpp"

namespace potluck::test {
namespace {

// In units of the mean work, at 50 nodes.
double mean_response_at(const std::string& rate, const std::string& policy, const std::string& jobs) {
  testbed::Scenario scenario =
      scenario_in(example("queueing.yaml"), {{"workload.stream.rate", rate}, {"workload.stream.jobs", jobs}});
  testbed::impose_policy(scenario, policy);
  return figure(simulate(scenario), "mean_response_s");
}

TEST_CASE("at a load of 0.7, mean responses are within 5% of theory") {
  CHECK(mean_response_at("35/s", "none", "100000") == within(0.05, 3.333));   // M/M/1.
  CHECK(mean_response_at("35/s", "k-site", "40000") == within(0.05, 1.374));  // Late binding at two random queues.
  CHECK(mean_response_at("35/s", "sender", "40000") == within(0.05, 1.33));
  CHECK(mean_response_at("35/s", "receiver:retry=0", "40000") == within(0.05, 1.50));
}

TEST_CASE("senders win at a load of 0.5, and receivers at 0.9") {
  CHECK(mean_response_at("25/s", "sender", "10000") < 0.9 * mean_response_at("25/s", "receiver:retry=0", "10000"));
  CHECK(mean_response_at("45/s", "receiver:retry=0", "20000") < 0.9 * mean_response_at("45/s", "sender", "20000"));
}

TEST_CASE("across slow links, cluster-aware stealing beats random stealing") {
  const auto makespan_of = [](const std::string& policy) {
    testbed::Scenario scenario = scenario_in(example("far-apart.yaml"), {{"workload.bag.tasks", "20000"}});
    testbed::impose_policy(scenario, policy);
    double sum = 0;
    for (const std::uint64_t seed : {1, 2, 3}) sum += figure(simulate(scenario, seed), "makespan_s");
    return sum;
  };
  CHECK(makespan_of("crs") < 0.95 * makespan_of("random-stealing"));
}

TEST_CASE("a task that restarts after each failure takes the time that theory gives it") {
  // (e^(T/M) - 1) (M + D), for work T, a mean time up of M and a mean time down of D.
  const History history = simulate(
      "nodes: {a: {churn: {up: {exponential: {mean: 100s}}, down: 10s, how: vanish}}}\n"
      "workload: {bag: {tasks: 4000, work: 50s}}");
  CHECK(figure(history, "makespan_s") / 4000 == within(0.03, 0.6487 * 110));
}

}  // namespace
}  // namespace potluck::test
