// Workloads, faults and measures, on pools so small that the right figures can be worked out on paper.

#include "testbed/sim/simulation.hpp"

#include <algorithm>
#include <cmath>

#include "protocol/text.hpp"
#include "tests/support/experiment.hpp"

namespace potluck::test {
namespace {

// One node, which runs four tasks of ten seconds.
const std::string alone = "nodes: {a: {}}\nworkload: {bag: {tasks: 4, work: 10s}}\n";

// One node submits a task of a hundred seconds. It runs at `first` until that fails, since `spare` is down at the
// start.
History relay_with(const std::string& fault, const testbed::Changes& changes = {}) {
  return simulate(
      scenario_of("nodes: {boss: {slots: 0}, first: {}, spare: {}}\n"
                  "workload: {bag: {tasks: 1, work: 100s, at_nodes: boss, at: 5s}}\n"
                  "faults: [{at: 0s, crash: spare, for: 6s}, " +
                      fault + "]",
                  changes));
}

TEST_CASE("the measures of a queue at one node") {
  const History history = simulate(scenario_of(alone, {{"nodes.a.speed", "2"}, {"workload.bag.deadline", "15s"}}));
  const std::map<std::string, double> expected{
      {"tasks", 4},           {"completed", 4},          {"makespan_s", 20},
      {"lower_bound_s", 20},  {"total_work_s", 40},      {"tpcc_s", 40},
      {"utilisation", 1},     {"mean_response_s", 12.5}, {"p50_response_s", 10},
      {"p99_response_s", 20}, {"max_response_s", 20},    {"mean_slowdown", 2.5},
      {"max_slowdown", 4},    {"mean_stretch", 1.25},    {"max_stretch", 2},
      {"late_jobs", 1},       {"mean_tardiness_s", 5},   {"mean_job_response_s", 20}};
  for (const auto& [key, value] : expected) CHECK_MESSAGE(figure(history, key) == within(0.02, value), key);
  for (const char* key : {"lost", "wasted_work", "migrations", "messages", "false_alarms"})
    CHECK_MESSAGE(figure(history, key) == 0, key);
}

TEST_CASE("a weighted mean counts a task by its run time and its workload's weight") {
  const History history =
      simulate("nodes: {a: {slots: 2}}\nworkload: [bag: {tasks: 1, work: 10s, weight: 9}, bag: {tasks: 1, work: 30s}]");
  CHECK(figure(history, "mean_response_s") == within(0.001, 20));
  CHECK(figure(history, "weighted_response_s") == within(0.001, 15));
}

TEST_CASE("the lower bound counts only slots that were up, at the speed they had") {
  const History history = simulate(
      "nodes: {a: {}, b: {slots: 2}}\nworkload: {bag: {tasks: 100, work: 1s, at_nodes: a, at: 10s}}\n"
      "faults: [{at: 20s, crash: b, for: 20s}, {at: 40s, slow: a, by: 2}]");
  CHECK(figure(history, "lower_bound_s") == within(1e-6, 10 + 20 + (50 / 2.5)));
}

TEST_CASE("a slow node, and one whose owner uses it, take longer") {
  CHECK(figure(simulate(alone + "faults: [{at: 5s, slow: a, by: 4, for: 20s}]"), "makespan_s") == within(0.001, 55));
  const History shared =
      simulate(scenario_of(alone, {{"nodes.a.background", "{load: {uniform: {min: 0, max: 1}}, every: 50ms}"}}));
  CHECK(figure(shared, "makespan_s") == within(0.05, 80));
  CHECK(figure(shared, "makespan_over_bound") == within(0.001, 1));
}

TEST_CASE("a sleeper carries on, and the others start the task again") {
  const auto makespan_with = [](const std::string& how) {
    return figure(simulate(alone + "faults: [{at: 15s, " + how + ": a, for: 100s}]"), "makespan_s");
  };
  CHECK(makespan_with("sleep") == within(0.001, 140));
  for (const char* how : {"crash", "vanish", "leave"}) CHECK(makespan_with(how) == within(0.001, 145));
  CHECK(figure(simulate(alone + "faults: [{at: 15s, sleep: a, for: 100s}]"), "utilisation") == within(0.001, 1));
}

TEST_CASE("a crash is noticed at once, and silence after some patience") {
  const History crash = relay_with("{at: 25s, crash: first}");
  CHECK(figure(crash, "max_time_to_notice_s") < 0.001);
  CHECK(figure(crash, "lost_to_churn_s") == within(0.01, 20));
  CHECK(figure(crash, "wasted_work") == within(0.01, 0.2));
  CHECK(figure(crash, "migrations") == 2);
  for (const char* how : {"vanish", "sleep"}) {
    const History silence = relay_with(sprint("{{at: 25s, {}: first}}", how));
    CHECK(figure(silence, "max_time_to_notice_s") > 3);
    CHECK(figure(silence, "max_time_to_notice_s") < 11);
    CHECK(figure(silence, "makespan_s") == within(0.001, 120 + figure(silence, "max_time_to_notice_s")));
    CHECK(figure(silence, "false_alarms") == 0);
  }
}

TEST_CASE("a partition makes a copy, even if it is one way, and the first result counts") {
  for (const char* partition : {"[[first], [boss, spare]]", "[[first], [boss, spare]], one_way: true",
                                "[[boss, spare], [first]], one_way: true"}) {
    const History history = relay_with(sprint("{{at: 25s, partition: {}, for: 30s}}", partition));
    CHECK(figure(history, "makespan_s") == within(0.01, 100));
    CHECK(figure(history, "attempts") == 2);
    CHECK(figure(history, "lost_to_copies_s") > 60);
    CHECK(figure(history, "false_alarms") == 0);
  }
}

TEST_CASE("a one-way partition holds one direction only") {
  const History history = relay_with("{at: 25s, partition: [[first], [boss]], one_way: true, for: 30s}");
  REQUIRE(history.cuts.size() == 1);
  CHECK(history.cuts[0].holds(1, 0));
  CHECK(!history.cuts[0].holds(0, 1));
  CHECK(!history.cuts[0].holds(1, 2));
}

TEST_CASE("giving up on a peer that was up and within reach is a false alarm, counted once for the pair") {
  const testbed::Scenario scenario = scenario_of(
      "nodes: {a: {slots: 0}, b: {}}\nworkload: {bag: {tasks: 1, work: 20s, at_nodes: a}}", {{"keepers", "1"}});
  sim::Simulation simulation(scenario, 1);
  simulation.world().sabotage = [&history = simulation.world().history](sim::Machine&, Effects& effects) {
    std::erase_if(effects.links, [&history](const LinkEffect& effect) {
      const auto* order = std::get_if<Transmit>(&effect);
      return order != nullptr && order->kind == kind_of<Pong> && !history.executions.empty() &&
             history.suspicions.empty();
    });
  };
  const History history = std::move(simulation).run();
  CHECK(history.suspicions.size() == 1);  // The peer is told why, and accuses nobody in turn.
  CHECK(figure(history, "false_alarms") == 1);
  CHECK(history.violations.empty());
}

TEST_CASE("a task with checkpoints loses only the work since the last") {
  const std::string fault = "{at: 50s, crash: first}";
  CHECK(figure(relay_with(fault), "makespan_s") == within(0.002, 145));
  CHECK(figure(relay_with(fault, {{"workload.bag.checkpoint", "{every: 20s, size: 40kB}"}}), "makespan_s") ==
        within(0.002, 105));
}

TEST_CASE("a power cut loses the write under way, and a crash does not") {
  const std::string yaml = "nodes: {a: {disk_latency: 2s}}\nworkload: {bag: {tasks: 1, work: 10s}}\n";
  CHECK(figure(simulate(yaml + "faults: [{at: 11s, crash: a, for: 1s}]"), "attempts") == 1);
  CHECK(figure(simulate(yaml + "faults: [{at: 11s, vanish: a, for: 1s}]"), "attempts") == 2);
}

TEST_CASE("a job whose submission was cut off is submitted again") {
  for (const char* how : {"crash", "vanish"}) {
    const History history =
        simulate(sprint("nodes: {{a: {{disk_latency: 2s}}}}\nworkload: {{bag: {{tasks: 3, work: 1s}}}}\nfaults: [{{at: "
                        "1.5s, {}: a, for: 5s}}]",
                        how));
    CHECK(figure(history, "completed") == 3);
    CHECK(figure(history, "lost_to_churn_s") >= 1.5);
  }
}

TEST_CASE("a slow disk delays results, and raises no alarm") {
  const std::string fault = "{at: 100s, slow_disk: boss, by: 30s, for: 10s}";
  const History history = relay_with(fault, {{"keepers", "1"}});
  CHECK(figure(history, "makespan_s") == within(0.001, 130));
  CHECK(figure(history, "attempts") == 1);
  CHECK(figure(relay_with(fault), "false_alarms") == 0);
}

TEST_CASE("a holder with a full disk runs nothing, and a sole keeper with one stops until there is room") {
  const History holder = relay_with("{at: 1s, full_disk: first}");
  REQUIRE(holder.executions.size() == 1);
  CHECK(holder.nodes[holder.executions[0].node].name == "spare");
  const std::string fault = "{at: 100s, full_disk: boss, for: 60s}";
  CHECK(figure(relay_with(fault, {{"keepers", "1"}}), "makespan_s") == within(0.02, 155));
  CHECK(figure(relay_with(fault), "makespan_s") == within(0.02, 100));
}

TEST_CASE("nodes that all cannot start their tasks neither storm each other nor fetch the input without end") {
  const std::string yaml =
      "network: {wide: {bandwidth: 100Mbit/s}}\nnodes: {boss: {slots: 0}, workers: {count: 5}}\n"
      "workload: {bag: {tasks: 30, work: 10s, at_nodes: boss, input: 5MB}}\n";
  for (const char* fault : {"{at: 0s, full_disk: workers, for: 5m}", "{at: 1s, crash: boss, for: 5m}"}) {
    const History history = simulate(yaml + sprint("faults: [{}]", fault));
    CHECK(figure(history, "messages") < 30'000);
    CHECK(figure(history, "bytes") < 300e6);
    CHECK(figure(history, "makespan_s") < 300 + 60 + 70);
  }
}

TEST_CASE("a silent node is given up although work keeps being sent its way") {
  const History history = simulate(
      "policy: {name: k-site, k: 3}\nnodes: {a: {count: 3, slots: 4}}\nfaults: [{at: 5s, vanish: a-3}]\n"
      "workload: {stream: {at_nodes: [a-1, a-2], jobs: 3000, rate: 30/s, work: 300ms}}");
  CHECK(figure(history, "max_time_to_notice_s") < 6);
}

TEST_CASE("a holder that reports after a long task is watched closely again") {
  const History history = simulate(
      "nodes: {boss: {slots: 0}, worker: {}}\nworkload: {bag: {tasks: 2, work: 10m, at_nodes: boss}}\n"
      "faults: [{at: 600.5s, vanish: worker, for: 1m}, {at: 601s, crash: worker, for: 1s}]");
  CHECK(figure(history, "max_time_to_notice_s") < 4);
  CHECK(figure(history, "outages") == 1);
}

TEST_CASE("an idle pool is quiet although all its nodes want the one far node as a neighbour") {
  CHECK(figure(simulate("duration: 20m\nnodes: {lab: {count: 20}, laptop: {}}"), "mean_node_bytes_per_s") < 150);
}

TEST_CASE("a long transfer is progress") {
  const History history = simulate(
      "network: {local: {bandwidth: 100kbit/s}}\nnodes: {boss: {slots: 0}, worker: {}}\n"
      "workload: {bag: {tasks: 1, work: 1s, at_nodes: boss, input: 20MB}}");
  CHECK(figure(history, "makespan_s") == within(0.02, 1600));
}

TEST_CASE("a run waits for the one worker within reach, and says which faults it never came to") {
  const History history = simulate(
      "nodes: {boss: {slots: 0}, away: {}, back: {churn: {up: 1h, down: 5h}}}\nworkload: {bag: {tasks: 9, work: 10m, "
      "at_nodes: boss}}\n"
      "faults: [{at: 0s, partition: [[away], [boss, back]]}, {at: 100d, crash: boss}]");
  CHECK(figure(history, "lost") == 0);
  CHECK_CONTAINS(history.notes.at(0), "test.yaml:3: the run ended before this fault");
}

TEST_CASE("C3: a clock that jumps a month forward, and back, changes nothing") {
  const History history =
      relay_with("{at: 20s, clock_jump: [boss, first], by: 30d, for: 30s}, {at: 90s, clock_jump: first, by: -30d}");
  CHECK(figure(history, "makespan_s") == within(0.001, 100));
  CHECK(figure(history, "attempts") == 1);
  CHECK(history.digest.value() != relay_with("{at: 20s, slow: spare, by: 1}").digest.value());  // The nodes did see it.
}

TEST_CASE("bytes share the link between two clusters, and each node's own within one") {
  const std::string yaml =
      "network: {local: {bandwidth: 80Mbit/s}, wide: {latency: 10ms, bandwidth: 8Mbit/s}}\n"
      "nodes: {boss: {slots: 0}, workers: {count: 4}}\n"
      "workload: {bag: {tasks: 4, work: 0, at_nodes: boss, input: 10MB}}";
  const History far = simulate(yaml);
  CHECK(figure(far, "makespan_s") == within(0.02, 40));
  CHECK(figure(far, "wide_area_bytes") == within(0.02, 40e6));
  CHECK(figure(far, "false_alarms") == 0);
  const History near = simulate(scenario_of(yaml, {{"nodes.workers.cluster", "boss"}}));
  CHECK(figure(near, "makespan_s") == within(0.02, 4));
  CHECK(figure(near, "wide_area_bytes") == 0);
  CHECK(figure(near, "max_node_bytes_per_s") == within(0.02, 10e6));
}

TEST_CASE("a matrix gives each pair of clusters half its round trip") {
  const Files files{{"dir/m.csv", "from,x,y,z\nx,1,100,600\ny,100,1,50\nz,600,50,1\n"}};
  const std::string yaml =
      "network: {wide: {latency: {matrix: m.csv}}}\nnodes: {boss: {slots: 0, cluster: x}, worker: {cluster: z}}\n"
      "workload: {bag: {tasks: 1, work: 1s, at_nodes: boss}}";
  CHECK(figure(simulate(scenario_of(yaml, {}, files)), "makespan_s") == within(0.005, 1.6));
  CHECK(figure(simulate(scenario_of(yaml, {{"nodes.worker.cluster", "y"}}, files)), "makespan_s") ==
        within(0.005, 1.1));
}

TEST_CASE("a workflow's steps wait for their own parents, and move their data") {
  const testbed::Changes only_it{
      {"workload", sprint("{{workflow: {{file: '{}', at_nodes: project}}}}", example("mosaic.dax"))},
      {"nodes.homes", "{count: 3}"},
      {"keepers", "1"},
      {"network", "{local: {bandwidth: 1000Gbit/s}}"}};
  const History history = simulate(scenario_in(example("volunteers.yaml"), only_it));
  CHECK(figure(history, "makespan_s") == within(0.001, 40 + 520 + 60));
  CHECK(figure(history, "bytes") == within(0.02, (30 + 30 + 30 + 12 + 12 + 12) * 1e6));
}

TEST_CASE("a log's jobs arrive at their times, with a task for each CPU") {
  const Files files{
      {"dir/a.swf",
       "1 100 -1 20 3 -1 -1 -1 -1 -1 1 1 1 -1 1 -1 -1 -1\n2 300 -1 5 1 -1 -1 -1 -1 -1 1 1 1 -1 1 -1 -1 -1\n"}};
  const std::string yaml = "nodes: {a: {slots: 3}}\nworkload: {log: {file: a.swf}}";
  const History history = simulate(scenario_of(yaml, {}, files));
  CHECK(figure(history, "tasks") == 4);
  CHECK(figure(history, "total_work_s") == 65);
  CHECK(figure(history, "makespan_s") == within(0.001, 205));
  CHECK(figure(simulate(scenario_of(yaml, {{"workload.log.load", "2"}}, files)), "makespan_s") == within(0.001, 105));
  CHECK(figure(simulate(scenario_of(yaml, {{"workload.log.time_scale", "0.1"}}, files)), "makespan_s") ==
        within(0.001, 20.5));
}

TEST_CASE("a job that no pool could finish is lost, with the reason, and breaks no guarantee") {
  const History history = simulate(alone + "faults: [{at: 15s, crash: a}]");
  CHECK(figure(history, "lost") == 3);
  CHECK(std::isnan(figure(history, "makespan_s")));
  CHECK_CONTAINS(history.notes.at(0), "every node that keeps its ledger is down for good");
}

TEST_CASE("a run waits for a node that is long away, and stops at its duration") {
  CHECK(figure(simulate(alone + "faults: [{at: 0s, vanish: a, for: 2d}]"), "completed") == 4);
  const History cut_short = simulate(alone + "duration: 25s");
  CHECK(figure(cut_short, "completed") == 2);
  CHECK(figure(cut_short, "wasted_work") == 0);
  CHECK(figure(simulate("nodes: {a: {count: 5}}\nduration: 1h"), "duration_s") == 3600);
}

TEST_CASE("a seed replays a run, and gives every policy the same world") {
  testbed::Scenario scenario = scenario_in(example("tour.yaml"), {{"duration", "16m"}, {"workload.bag.input", "0"}});
  const History first = simulate(scenario, 3);
  CHECK(simulate(scenario, 3).digest.value() == first.digest.value());
  CHECK(simulate(scenario, 4).digest.value() != first.digest.value());

  testbed::impose_policy(scenario, "crs");
  const History other = simulate(scenario, 3);
  CHECK(other.digest.value() != first.digest.value());
  const auto world_of = [](const History& history) {
    std::string text;
    for (const auto& each : history.troubles) {
      text += sprint("{} {} {};", each.node, each.kind, history.seconds(std::max(each.begin, history.start)));
    }
    for (const auto& each : history.capacity) text += sprint("{} {};", history.seconds(each.at), each.speed);
    for (const auto& each : history.jobs)
      text += sprint("{} {};", history.seconds(each.submitted.value_or(history.start)), each.origin);
    for (const auto& each : history.tasks) text += sprint("{};", each.work.count());
    return text;
  };
  CHECK(world_of(other) == world_of(first));
}

TEST_CASE("every policy keeps every guarantee through every kind of fault") {
  testbed::Scenario scenario =
      scenario_in(example("tour.yaml"), {{"workload.bag.input", "100kB"}, {"workload.bag.output", "20kB"}});
  for (std::uint64_t seed = 0; const char* policy : {"adaptive", "sender", "receiver", "symmetric", "random-stealing",
                                                     "crs", "k-site", "wqr"}) {
    INFO(std::string(policy));
    testbed::impose_policy(scenario, policy);
    CHECK(figure(simulate(scenario, ++seed), "lost") == 0);
  }
}

TEST_CASE("a ledger's measures agree with those taken from outside") {
  const testbed::Scenario scenario =
      scenario_of("nodes: {a: {count: 6}}\nworkload: {bag: {tasks: 3000, work: {exponential: {mean: 1s}}}}");
  sim::Simulation simulation(scenario, 1);
  JobStatus status;
  simulation.world().sabotage = [&status](sim::Machine&, const Effects& effects) {  // Only to look.
    for (const StoreRequest& request : effects.store) {
      for (const Record& record : request.records) {
        if (const auto* summary = std::get_if<LedgerSummary>(&record)) status = summary->status;
      }
    }
  };
  const History history = std::move(simulation).run();
  const auto compare = [&history](const std::string& key, double value) {
    CHECK_MESSAGE(value == within(0.01, figure(history, key)), key);
  };
  compare("makespan_s", to_seconds(makespan_of(status)));
  compare("total_work_s", to_seconds(status.measures.work));
  for_each_figure(status.measures.response, "response_s", compare);
  for_each_figure(status.measures.slowdown, "slowdown", compare);
  CHECK(status.measures.migrations == history.tasks_migrated);
  CHECK(history.tasks_migrated > 2000);
}

}  // namespace
}  // namespace potluck::test
