// `potluck-testbed` as its users call it.

#include <algorithm>
#include <cmath>
#include <csignal>
#include <filesystem>

#include "protocol/text.hpp"
#include "protocol/units.hpp"
#include "tests/support/experiment.hpp"
#include "tests/support/site.hpp"

namespace potluck::test {
namespace {

testbed::Invocation testbed_at(const Site& site, Words words, const char* program = "potluck-testbed") {
  words.insert(words.begin(), testbed::sibling_program(program));
  return {std::move(words), site.path("")};
}

Fields testbed_json(const Site& site, Words words) {
  words.emplace_back("--json");
  return parse_json(testbed::output_of(testbed_at(site, std::move(words)))).at(0);
}

std::vector<Fields> events_called(const Site& site, const std::string& name) {
  std::vector<Fields> events = parse_json(site.read("events"));
  std::erase_if(events, [&name](const Fields& event) { return event.at("event") != name; });
  return events;
}

// The command lines, with spaces between their words, that mention `text`.
std::vector<std::string> processes_with(const std::string& text) {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    try {
      Bytes line =
          parse_number(entry.path().filename().string()) ? host::read_file(entry.path() / "cmdline").value_or("") : "";
      std::ranges::replace(line, '\0', ' ');
      if (line.contains(text)) found.push_back(line);
    } catch (const std::system_error&) {
      continue;  // It has just ended.
    }
  }
  return found;
}

TEST_CASE("run prints its measures, and writes events that add up to them") {
  const Site site;
  const Fields run = testbed_json(
      site, {"run", example("two-offices.yaml"), "--seed", "2", "--events", "events", "--report", "page.html"});
  for (const char* key : {"makespan_s", "lower_bound_s", "total_work_s", "wasted_work", "mean_response_s",
                          "p99_response_s", "messages", "bytes", "wide_area_bytes", "max_node_bytes_per_s"}) {
    CHECK_MESSAGE(std::stod(run.at(key)) > 0, key);
  }
  CHECK(run.at("completed") == "500");
  CHECK(run.at("lost") == "0");
  CHECK(run.at("violations") == "[]");
  CHECK(testbed_json(site, {"run", example("two-offices.yaml"), "--seed", "2"}) == run);
  CHECK_CONTAINS(site.read("page.html"), "<svg");

  const std::vector<Fields> events = parse_json(site.read("events"));
  CHECK(std::ranges::is_sorted(events, {}, [](const Fields& event) { return std::stod(event.at("t")); }));
  CHECK(events_called(site, "result").size() == 500);
  CHECK(std::to_string(events_called(site, "start").size()) == run.at("attempts"));
  double useful = 0;
  for (const Fields& end : events_called(site, "end"))
    useful += end.at("use") == "useful" ? std::stod(end.at("work_s")) : 0;
  CHECK(useful == within(1e-6, std::stod(run.at("total_work_s"))));
  int moved = 0;
  for (const Fields& move : events_called(site, "migrate")) moved += std::stoi(move.at("tasks"));
  CHECK(std::to_string(moved) == run.at("migrations"));
}

TEST_CASE("a build without optimisation gives the same digest") {
  const Site site;
  for (const char* policy : {"adaptive", "k-site", "wqr"}) {
    const Words words{
        "run",   example("tour.yaml"),    "--json", "--policy", policy, "--set", "workload.bag.input=50kB",
        "--set", "workload.bag.tasks=100"};
    const Bytes optimised = testbed::output_of(testbed_at(site, words));
    CHECK_CONTAINS(optimised, "digest");
    CHECK(testbed::output_of(testbed_at(site, words, "potluck-testbed-debug")) == optimised);
  }
}

TEST_CASE("a broken guarantee is exit status 1, and bad input is 2 and changes nothing") {
  const Site site;
  // The one keeper's disk takes far longer over a write than the referee waits.
  site.write("stuck.yaml",
             "keepers: 1\nnodes: {a: {}, b: {}}\nworkload: {bag: {tasks: 1, work: 1s, at: 1s, at_nodes: a}}\n"
             "faults: {at: 0s, slow_disk: a, by: 100h}");
  const Outcome stuck = testbed::run(testbed_at(site, {"run", "stuck.yaml"}));
  CHECK(stuck.status == 1);
  CHECK_CONTAINS(stuck.err, "progress is broken");

  site.write("page.html", "mine");
  for (const auto& [words, expected] : std::vector<std::pair<Words, std::string>>{
           {{"run", "gone.yaml", "--report", "page.html"}, "cannot read 'gone.yaml'"},
           {{"run", "stuck.yaml", "--report", "page.html", "--events", "no/such/dir"}, "cannot write 'no/such/dir'"},
           {{"run", "stuck.yaml", "--events", "stuck.yaml"}, "would replace the scenario"},
           {{"run", "stuck.yaml", "--set", "warm_up"}, "--set takes KEY=VALUE"},
           {{"run", "stuck.yaml", "--seed", "-1"}, "--seed"},
           {{"run", example("tour.yaml"), "--real"}, "`slow_disk` can only be simulated"},
           {{"compare", "stuck.yaml", "--policy", "crs,best", "--out", "out"}, "there is no policy 'best'"},
           {{"compare", "stuck.yaml", "--vary", "policy=crs,none"}, "with --policy"},
           {{"compare", "stuck.yaml", "--vary", "network.local.bandwidth=1Gbit/s,100bit/s", "--seeds", "1"},
            "bandwidth=100bit/s and seed 1, b cannot join"},
           {{"inspect", "stuck.yaml"}, "stuck.yaml"}}) {
    const Outcome outcome = testbed::run(testbed_at(site, words));
    CHECK(outcome.status == 2);
    CHECK_CONTAINS(outcome.err, expected);
  }
  CHECK(site.shell("ls") == "page.html\nstuck.yaml\n");
  CHECK(site.read("page.html") == "mine");
}

TEST_CASE("compare gives each policy and value the same seeds, with Student's intervals") {
  const Site site;
  site.write("=a.yaml", "nodes: {a: {count: 4}}\nworkload: {bag: {tasks: 40, work: {exponential: {mean: 1s}}}}");
  const Words words{"compare", "=a.yaml", "--policy", "k-site:k=3,choose=random,crs",
                    "--seeds", "3",       "--vary",   "workload.bag.work=2s,{uniform: {min: 1s, max: 3s}}",
                    "--out",   "out",     "--json"};
  const std::vector<Fields> rows = parse_json(testbed::output_of(testbed_at(site, words)));
  REQUIRE(rows.size() == 4);
  CHECK(rows[0].at("policy") == "k-site:k=3,choose=random");
  CHECK(rows[2].at("total_work_s") == rows[3].at("total_work_s"));

  std::vector<double> sample;
  for (const char* seed : {"1", "2", "3"}) {
    const Fields run = testbed_json(site, {"run", "=a.yaml", "--policy", "crs", "--seed", seed, "--set",
                                           "workload.bag.work={uniform: {min: 1s, max: 3s}}"});
    sample.push_back(std::stod(run.at("makespan_s")));
    CHECK_CONTAINS(site.read("out/runs.csv"), run.at("digest"));
  }
  const double mean = (sample[0] + sample[1] + sample[2]) / 3;
  const Fields estimate = parse_json(rows[3].at("makespan_s")).at(0);
  CHECK(std::stod(estimate.at("mean")) == within(1e-9, mean));
  CHECK(std::stod(estimate.at("margin")) ==
        within(1e-4, 4.30265 * std::hypot(sample[0] - mean, sample[1] - mean, sample[2] - mean) / std::sqrt(6)));
  CHECK(std::ranges::count(site.read("out/runs.csv"), '\n') == 13);
  CHECK_CONTAINS(site.read("out/runs.csv"), "\n\"'=a\",\"crs\",\"2s\",1,");
  CHECK_CONTAINS(site.read("out/index.html"), "<svg");
}

TEST_CASE("inspect says what a file holds") {
  const Site site;
  const Fields workflow = testbed_json(site, {"inspect", example("mosaic.dax")});
  CHECK(workflow.at("tasks") + " " + workflow.at("edges") + " " + workflow.at("critical_path_s") == "5 6 620.0");
  const Fields log = testbed_json(site, {"inspect", example("morning.swf")});
  CHECK(log.at("records") + " " + log.at("usable") == "6 5");
}

// What is asserted of real runs holds however slow the machine is.

TEST_CASE("real nodes finish a job through signals and a partition, and its files arrive") {
  const Site site;
  site.write("s.yaml",
             "warm_up: 0\nnetwork: {wide: {latency: 40ms}}\nnodes: {boss: {slots: 0}, near: {count: 3, cluster: boss}, "
             "far: {count: 2}}\n"
             "workload: {bag: {tasks: 60, work: 200ms, at_nodes: boss, input: 100kB, output: 30kB}}\n"
             "faults: [{at: 0.5s, crash: near-1, for: 1s}, {at: 0.6s, leave: near-2, for: 1s}, {at: 0.7s, vanish: "
             "near-3, for: 1s},\n"
             "  {at: 0.8s, sleep: far-1, for: 1s}, {at: 0.9s, partition: [[far], [boss, near]], for: 1s}, {at: 1s, "
             "slow: far-2, by: 2}]");
  const Fields run = testbed_json(site, {"run", "s.yaml", "--real", "--events", "events"});
  CHECK(run.at("real") == "true");
  CHECK(run.at("completed") == "60");
  CHECK(run.at("violations") == "[]");
  CHECK(run.at("outages") == "4");
  CHECK(std::stod(run.at("bytes")) > 60 * 30'000);
  CHECK(std::stod(run.at("makespan_over_bound")) >= 1);
}

TEST_CASE("real tasks save checkpoints, on their own schedule and when their node leaves") {
  const Site site;
  site.write("s.yaml",
             "warm_up: 0\nnodes: {boss: {slots: 0}, one: {}, two: {}}\n"
             "workload: {bag: {tasks: 2, work: 1.5s, at_nodes: boss, checkpoint: {every: 400ms, size: 100kB}}}");
  const Fields calm = testbed_json(site, {"run", "s.yaml", "--real", "--policy", "receiver"});
  CHECK(calm.at("completed") == "2");
  CHECK(std::stod(calm.at("bytes")) > 2 * 100'000);
  const Fields left = testbed_json(site, {"run", "s.yaml", "--real", "--policy", "receiver", "--set",
                                          "workload.bag.checkpoint.every=1h", "--set", "faults={at: 1s, leave: one}"});
  CHECK(left.at("completed") == "2");
  CHECK(left.at("violations") == "[]");
  CHECK(std::stod(left.at("wasted_work")) == 0);
}

TEST_CASE("between real nodes, the testbed holds bytes back for the latency, the bandwidth and a partition") {
  const Site site;
  site.write("s.yaml",
             "warm_up: 0\nnodes: {boss: {slots: 0}, far: {}}\nworkload: {bag: {tasks: 1, work: 0, at_nodes: boss}}");
  const auto makespan_with = [&site](const std::string& change, const std::string& other = "warm_up=0") {
    return std::stod(testbed_json(site, {"run", "s.yaml", "--real", "--set", change, "--set", other}).at("makespan_s"));
  };
  CHECK(makespan_with("network.wide.latency=150ms") > 0.3);
  CHECK(makespan_with("network.wide.bandwidth=8Mbit/s", "workload.bag.output=1MB") > 1);
  CHECK(makespan_with("faults={at: 0s, partition: [[far], [boss]], one_way: true, for: 1.5s}") > 1.4);
}

TEST_CASE("a real run that is interrupted or killed leaves no node and no task") {
  const Site site;
  const std::string name = "x" + unique_sleep();
  site.write("s.yaml", sprint("warm_up: 0\nnodes: {{{}: {{count: 3}}}}\nworkload: {{bag: {{tasks: 3, work: "
                              "1h}}}}\nfaults: {{at: 1s, sleep: {}-2}}",
                              name, name));
  testbed::Process process(testbed_at(site, {"run", "s.yaml", "--real", "--report", "page.html"}));
  REQUIRE(eventually([&] { return !processes_with(name + "-3").empty(); }));
  const std::string line = processes_with(name + "-3").at(0);
  const std::string scratch =
      line.substr(line.find("/tmp/potluck-testbed-"), std::string_view("/tmp/potluck-testbed-XXXXXX").size());
  REQUIRE(eventually(
      [&] { return !site.shell(sprint("grep -ls {}/stage/bin/potluck-task /proc/*/maps || true", scratch)).empty(); }));
  int signal = SIGINT;
  SUBCASE("Ctrl-C") {}
  SUBCASE("its terminal closes") { signal = SIGHUP; }
  SUBCASE("SIGKILL") { signal = SIGKILL; }
  kill(process.pid(), signal);
  CHECK(process.wait().status == 128 + signal);
  CHECK(eventually([&] { return processes_with(scratch).empty(); }));
  CHECK(eventually(
      [&] { return site.shell(sprint("grep -ls {}/stage/bin/potluck-task /proc/*/maps || true", scratch)).empty(); }));
  if (signal == SIGKILL) std::filesystem::remove_all(scratch);
  CHECK(!std::filesystem::exists(scratch));
  CHECK(!site.has("page.html"));
}

TEST_CASE("status gives the testbed's measures of a job") {
  const Site site(1, 1);
  CHECK(site.potluck({"run", "--repeat", "3", "sleep", "0.1"}).status == 0);
  const Fields job = site.json({"status", "last", "--json"}).at(0);
  CHECK(std::stod(job.at("total_work_s")) >= 0.3);
  CHECK(std::stod(job.at("p50_response_s")) >= 0.2);
  CHECK(std::stod(job.at("max_response_s")) <= std::stod(job.at("makespan_s")));
  CHECK(std::stod(job.at("max_slowdown")) > 1);
  CHECK(job.at("migrations") == "0");
  CHECK_CONTAINS(site.output({"status", "last"}), "99% within");
}

}  // namespace
}  // namespace potluck::test
