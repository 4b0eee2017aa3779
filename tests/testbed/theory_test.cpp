// The simulator and the named policies, against queueing theory and their papers.

#include "tests/support/experiment.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

// Through the program, which is several times faster than the same code linked with unoptimised tests.
double mean_of(const std::string& key, const std::string& scenario, const Words& options) {
  Words words{testbed::sibling_program("potluck-testbed"), "compare", example(scenario), "--json"};
  words.insert(words.end(), options.begin(), options.end());
  return std::stod(parse_json(parse_json(testbed::output_of({words})).at(0).at(key)).at(0).at("mean"));
}

// In units of the mean work, at 50 nodes.
double mean_response_at(const std::string& rate, const std::string& policy, const std::string& jobs) {
  return mean_of("mean_response_s", "queueing.yaml",
                 {"--policy", policy, "--seeds", "1", "--set", "workload.stream.rate=" + rate, "--set",
                  "workload.stream.jobs=" + jobs});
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
    return mean_of("makespan_s", "far-apart.yaml",
                   {"--policy", policy, "--seeds", "3", "--set", "workload.bag.tasks=20000"});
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
