// Reading scenario files.

#include <filesystem>

#include "node/host/posix.hpp"
#include "testbed/model/script.hpp"
#include "testbed/scenario/presets.hpp"
#include "tests/support/experiment.hpp"

namespace potluck::test {
namespace {

using testbed::Changes;
using testbed::Scenario;

const std::string lab =
    "nodes:\n"
    "  lab: {count: 4}\n"
    "workload:\n"
    "  - bag: {tasks: 10, work: 1s}\n";

std::string complaint_about(const std::string& yaml, const Changes& changes = {}, const Files& files = {}) {
  try {
    scenario_of(yaml, changes, files);
  } catch (const BadInput& error) {
    return error.what();
  }
  return "(accepted)";
}

const testbed::JobStream& first_stream(const Scenario& scenario) {
  return std::get<testbed::JobStream>(scenario.workloads.at(0).jobs);
}

TEST_CASE("a mistake is refused with its file, its line and its cause") {
  const std::string group = "workload: {bag: {tasks: 1, work: 1s}}\nnodes:\n  a:\n    ";
  const std::string bag = "nodes: {a: {}}\nworkload:\n  - bag:\n      ";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {lab + "warmup: 3s", ":5: warmup: there is no such key; there are nodes, network"},
      {lab + "warm_up: 3", ":5: warm_up: expected a time"},
      {lab + "warm_up: -3s", ":5: warm_up: expected a time"},
      {lab + "warm_up:", ":5: warm_up: expected a single value"},
      {lab + "warm_up: 1s\nwarm_up: 2s", ":6: warm_up: this is set twice"},
      {lab + "policy: best", ":5: policy: there is no policy 'best'"},
      {lab + "policy: {name: k-site, k: 0}", ":5: policy: policy k-site: k must be"},
      {lab + "network:\n  local: {bandwidth: 100}", ":6: network.local.bandwidth: expected a bandwidth with its unit"},
      {lab + "network:\n  local: {bandwidth: 0Mbit/s}", ":6: network.local.bandwidth: this must be above 0"},
      {lab + "network:\n  wide: {latency: 5s}", ":6: network.wide.latency: nodes cannot connect"},
      {lab + "network:\n  local: {latency:1ms}", "put a space after the colon"},
      {lab + "faults:\n  - {at: 1s, crash: lob}", ":6: faults.0.crash: there is no group, cluster or node 'lob'"},
      {lab + "faults:\n  - {crash: lab}", ":6: faults.0: `at` is missing"},
      {lab + "faults:\n  - {at: 1s, crash: lab, sleep: lab}", ":6: faults.0: `crash` and `sleep` do not go together"},
      {lab + "faults:\n  - {at: 1s, crash: lab, by: 3}", ":6: faults.0.by: there is no such key"},
      {lab + "faults:\n  - {at: 1s, sleep: {group: lab, count: 5}}", "a whole number from 1 to 4, not '5'"},
      {lab + "faults:\n  - {at: 1s, partition: [[lab], [lab-2]]}", ":6: faults.0.partition.1: 'lab-2' is on two sides"},
      {lab + "faults:\n  - {at: 1s, partition: [[lab]]}", "at least two sides"},
      {lab + "faults:\n  - {at: 1s, slow: lab, by: 0.5}", "must be at least 1"},
      {lab + "---\nnodes: {}", ":6: a second document"},
      {lab + "faults: [", "not valid YAML"},
      {group + "count: 0", ":4: nodes.a.count: expected a whole number from 1"},
      {group + "count: 2.5", ":4: nodes.a.count: expected a whole number"},
      {group + "count: 1000000", ":4: nodes.a.count: expected a whole number from 1 to 100000"},
      {group + "clusters: 2", ":4: nodes.a.clusters: 1 node cannot fill 2 clusters"},
      {group + "speed: 0", ":4: nodes.a.speed: this must be above 0"},
      {group + "speed: nan", ":4: nodes.a.speed: expected a number"},
      {group + "slots: 0", ":1: workload.bag: no node has a slot"},
      {group + "speed: {file: gone.txt}", ":4: nodes.a.speed.file: cannot read 'dir/gone.txt'"},
      {group + "churn: {up: 1h}", ":4: nodes.a.churn: `down` is missing"},
      {group + "churn: {up: 1h, down: 1h, how: melt}", "expected crash, vanish, sleep or leave, not 'melt'"},
      {group + "churn: {preset: skype}", "there is no preset 'skype'; there are g5k06"},
      {group + "background: {load: 150%, every: 1m}", "expected a share from 0 to 1"},
      {bag + "tasks: 5\n      work: {exponential: {mean: 10}}",
       ":5: workload.0.bag.work.exponential.mean: expected a time"},
      {bag + "tasks: 5\n      work: {uniform: {min: 2s, max: 1s}}", "`min` is above `max`"},
      {bag + "tasks: 5\n      work: {normal: {mean: 2s}}", "there is no such key; there are exponential"},
      {bag + "tasks: 4000000000\n      work: 1s", ":4: workload.0.bag.tasks: a run can hold"},
      {bag + "tasks: 5\n      work: 1s\n      checkpoint: {every: 60}",
       ":6: workload.0.bag.checkpoint.every: expected a time"},
      {"nodes: {a: {}}\nworkload: {stream: {jobs: 5, rate: 7, work: 1s}}", ":2: workload.stream.rate: expected a rate"},
      {"nodes: {a: {count: 2}, a-1: {}}\nduration: 1s", "two nodes would be called 'a-1'"},
      {"nodes: {\"a\\e[2J\": {}}\nduration: 1s", "'a\\x1b[2J'"},
      {"nodes: {a: {}}", "give a `workload`"},
      {"", ":1: this is not a scenario"},
  };
  for (const auto& [yaml, expected] : mistakes) {
    const std::string complaint = complaint_about(yaml);
    CHECK_CONTAINS(complaint, "dir/test.yaml:");
    CHECK_CONTAINS(complaint, expected);
  }
}

TEST_CASE("units mean what they say") {
  const auto bandwidth = [](const char* text) {
    return scenario_of(lab, {{"network.local.bandwidth", text}}).network.local.bandwidth.mean();
  };
  CHECK(bandwidth("1Gbit/s") == 1e9);
  CHECK(bandwidth("2.5 Mbps") == 2.5e6);
  CHECK(bandwidth("12MB/s") == 96e6);
  const auto size = [](const char* text) {
    return first_stream(scenario_of(lab, {{"workload.bag.input", text}})).input.mean();
  };
  CHECK(size("4KiB") == 4096);
  CHECK(size("1.5GB") == 1.5e9);
  const auto gap = [](const std::string& rate) {
    return first_stream(scenario_of("nodes: {a: {}}\nworkload: {stream: {jobs: 1, work: 1s, rate: " + rate + "}}"))
        .gap.mean();
  };
  CHECK(gap("4/s") == within(1e-9, 0.25));
  CHECK(gap("30/h") == within(1e-9, 120));
  CHECK(gap("1/10min") == within(1e-9, 600));
  CHECK(first_stream(scenario_of(lab, {{"workload.bag.work", "10m"}})).work.mean() == 600);
}

TEST_CASE("a file saved on Windows is the same scenario") {
  std::string saved = "\xef\xbb\xbf";
  for (const char letter : lab + "\n\n") saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  CHECK(simulate(saved).digest.value() == simulate(lab).digest.value());
}

TEST_CASE("groups, clusters and nodes have names that other sections can use") {
  const Scenario scenario = scenario_of(
      "nodes: {laptop: {cluster: east}, east: {count: 2}, far: {count: 4, clusters: 2}}\n"
      "workload: {bag: {tasks: 1, work: 1s, at_nodes: [east, far-c2, far-1]}}");
  CHECK(scenario.clusters == std::vector<std::string>{"east", "far-c1", "far-c2"});
  CHECK(scenario.nodes.at(0).name == "laptop");
  CHECK(scenario.workloads.at(0).at_nodes == std::vector<testbed::NodeIndex>{1, 2, 3, 5, 6});
}

TEST_CASE("the command line changes, adds and removes keys") {
  CHECK(scenario_of(lab, {{"nodes.lab.count", "9"}}).nodes.size() == 9);
  for (const char* key : {"workload.0.bag.tasks", "workload[0].bag.tasks", "workload.bag.tasks"}) {
    CHECK(first_stream(scenario_of(lab, {{key, "3"}, {key, "7"}})).tasks.mean() == 7);
  }
  const Changes churn{{"nodes.lab.churn.up", "{exponential: {mean: 1h}}"}, {"nodes.lab.churn.down", "1m"}};
  CHECK(scenario_of(lab, churn).groups.at(0).churn.value().up.mean() == within(1e-9, 3600));
  const std::string faulty = lab + "faults: [{at: 1s, crash: lab}]";
  CHECK(scenario_of(faulty, {{"faults", "[]"}}).faults.empty());
  CHECK(scenario_of(faulty, {{"faults", "null"}}).faults.empty());
  CHECK(scenario_of(lab + "policy: {name: k-site}", {{"policy.k", "3"}}).policy == "k-site:k=3");

  CHECK_CONTAINS(complaint_about(lab, {{"nodes.lab.count", "many"}}), "on the command line: nodes.lab.count: expected");
  CHECK_CONTAINS(complaint_about(lab, {{"nodes.lab.cuont", "3"}}),
                 "on the command line: nodes.lab.cuont: there is no such key");
  CHECK_CONTAINS(complaint_about(lab, {{"nodes.lob.count", "3"}}), "has no place 'nodes.lob.count'");
  CHECK_CONTAINS(complaint_about(lab, {{"workload.1.bag.tasks", "3"}}), "has no place 'workload.1.bag.tasks'");
  CHECK_CONTAINS(complaint_about(lab, {{"nodes.lab.count.of", "3"}}), "has no place");
}

TEST_CASE("a bare policy name keeps the scenario's parameters for it") {
  Scenario scenario = scenario_of(lab + "policy: {name: k-site, k: 3, choose: random}", {{"nodes.lab.policy", "none"}});
  CHECK(scenario.policy_of(0) == "none");
  testbed::impose_policy(scenario, "k-site");
  CHECK(scenario.policy_of(0) == "k-site:k=3,choose=random");
  testbed::impose_policy(scenario, "k-site:k=2");
  CHECK(scenario.policy_of(0) == "k-site:k=2");
}

TEST_CASE("a list of values is scaled to its mean, and needs a unit where the value has one") {
  const Files files{{"dir/list.txt", "2\n4\n6\n"}};
  const std::string scaled =
      "nodes: {a: {speed: {file: list.txt, mean: 1}}}\nworkload: {bag: {tasks: 1, work: {file: list.txt, unit: 1m}}}";
  CHECK(*std::get<testbed::Distribution::Listed>(scenario_of(scaled, {}, files).groups.at(0).speed.form).values ==
        std::vector{0.5, 1.0, 1.5});
  CHECK(first_stream(scenario_of(scaled, {}, files)).work.mean() == 240);
  CHECK_CONTAINS(complaint_about(scaled, {{"workload.bag.work.unit", "null"}}, files), "expected one of mean, unit");
}

TEST_CASE("a key that has no effect is said to have none") {
  CHECK_CONTAINS(scenario_of(lab, {{"workload.bag.estimates", "true"}}).notes.at(0), "`estimates` has no effect");
  CHECK(scenario_of(lab, {{"workload.bag.checkpoint", "{every: 60s, size: 4KiB}"}}).notes.empty());
}

TEST_CASE("a job has from one to three keepers") {
  CHECK(scenario_of(lab).keepers == 3);
  CHECK(scenario_of(lab + "keepers: 1").keepers == 1);
  for (const char* count : {"0", "4"}) CHECK_CONTAINS(complaint_about(lab, {{"keepers", count}}), "keepers");
}

TEST_CASE("every example loads") {
  std::size_t examples = 0;
  for (const auto& entry : std::filesystem::directory_iterator(example(""))) {
    if (entry.path().extension() == ".yaml")
      examples += testbed::draw_history(scenario_in(entry.path()), 1).tasks.empty() ? 0 : 1;
  }
  CHECK(examples >= 6);
}

TEST_CASE("the presets are the published fits" * doctest::skip(reference_data == nullptr)) {
  const Bytes table = host::read_file(sprint("{}/churn/fta_fits_published.csv", reference_data)).value();
  for (const testbed::ChurnPreset& preset : testbed::churn_presets()) {
    for (const auto& [state, fits] : {std::pair("available", preset.up), std::pair("unavailable", preset.down)}) {
      CHECK_CONTAINS(table, sprint("{},{},{:.2f},{:.2f},{:.2f},{:.2f},{:.2f},{:.2f},{:.2f}", preset.name, state,
                                   fits.exponential_mean, fits.weibull_shape, fits.weibull_scale, fits.lognormal_mu,
                                   fits.lognormal_sigma, fits.gamma_shape, fits.gamma_scale));
    }
  }
  CHECK(testbed::churn_presets().size() == 9);
}

TEST_CASE("a preset's fits are in hours, and its lognormal has the published median") {
  const auto up_time = [](const char* fit) {
    return scenario_of(lab, {{"nodes.lab.churn.preset", "skype06"}, {"nodes.lab.churn.fit", fit}})
        .groups.at(0)
        .churn.value()
        .up;
  };
  CHECK(up_time("exponential").mean() == within(1e-9, 16.27 * 3600));
  CHECK(up_time("gamma").mean() == within(0.01, 16.27 * 3600));
  Random random(1);
  const testbed::Distribution lognormal = up_time("lognormal");
  int below = 0;
  for (int draw = 0; draw < 10'000; ++draw) below += lognormal.draw(random) < 4.953 * 3600 ? 1 : 0;  // e to the 1.60.
  CHECK(below == within(0.04, 5000));
}

}  // namespace
}  // namespace potluck::test
