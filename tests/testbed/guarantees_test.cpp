// Each check of a guarantee can fail: these put a bug into every node, and expect the check that is meant for it.

#include <algorithm>

#include "protocol/invariant.hpp"
#include "testbed/sim/simulation.hpp"
#include "tests/support/bugs.hpp"
#include "tests/support/experiment.hpp"

namespace potluck::test {
namespace {

std::string violations_with(const Bug& bug) {
  const testbed::Scenario scenario = scenario_of(
      "nodes: {boss: {slots: 0, disk_latency: 20ms}, workers: {count: 3}}\n"
      "workload: {bag: {tasks: 30, work: {uniform: {min: 1s, max: 2s}}, output: 100B, at_nodes: boss}}\n"
      "faults: [{at: 4s, crash: workers-1}]");
  sim::Simulation simulation(scenario, 1);
  simulation.world().sabotage = bug;
  std::string text;
  for (const testbed::Violation& each : std::move(simulation).run().violations)
    text += each.guarantee + ": " + each.what + "\n";
  return text;
}

Bug in_results(const std::function<void(Result&)>& change) {
  return in_records<NewResult>([change](NewResult& entry, auto&) { change(entry.result); });
}

TEST_CASE("with no bug, nothing is found") { CHECK(violations_with(nullptr).empty()); }

TEST_CASE("survival: a job is acknowledged though it was never written") {
  const Bug bug = [](sim::Machine&, Effects& effects) {
    for (StoreRequest& request : effects.store) request.records.clear();
  };
  CHECK_CONTAINS(violations_with(bug), "survival: boss acknowledged a job that is not on its disk");
}

TEST_CASE("survival: a result is acknowledged before it is written") {
  const Bug bug = in_messages<Ack>([](Ack& ack) { ack.done = TaskSet::first(30); });
  CHECK_CONTAINS(violations_with(bug), "survival: boss acknowledged a result that is not on its disk");
}

TEST_CASE("one-result: a second result is stored") {
  const Bug bug =
      in_records<NewResult>([](NewResult& entry, std::vector<Record>& extra) { extra.emplace_back(entry); });
  CHECK_CONTAINS(violations_with(bug), "is stored beside an earlier one");
}

TEST_CASE("one-result: a result is not what one attempt gave") {
  CHECK_CONTAINS(violations_with(in_results([](Result& result) { result.out.bytes = "made up"; })),
                 "comes from no attempt that ran");
  CHECK_CONTAINS(violations_with(in_results([](Result& result) { result.out.bytes = "0"; })), "is another task's");
  CHECK_CONTAINS(violations_with(in_results([](Result& result) { result.attempt = Attempt{7}; })),
                 "names another attempt");
  CHECK_CONTAINS(violations_with(in_results([](Result& result) { result.files.clear(); })), "lacks some of its output");
  CHECK_CONTAINS(violations_with(in_results([](Result& result) { result.files.at(0).content.bytes[0] = '?'; })),
                 "or another attempt's");
  CHECK_CONTAINS(
      violations_with(in_results([](Result& result) { result.task = Task{std::to_underlying(result.task) + 30}; })),
      "no such task");
}

TEST_CASE("one-result: a result is made up for an attempt that was killed") {
  const testbed::Scenario scenario =
      scenario_of("nodes: {a: {}}\nworkload: {bag: {tasks: 1, work: 9s}}\nfaults: [{at: 4s, crash: a, for: 1s}]");
  sim::Simulation simulation(scenario, 1);
  simulation.world().sabotage = in_results([](Result& result) { result.out.bytes = testbed::mark_of(0); });
  CHECK_CONTAINS(std::move(simulation).run().violations.at(0).what, "comes from an attempt that did not finish");
}

TEST_CASE("one-result: a job ends short of results") {
  const Bug bug =
      in_records<LedgerSummary>([](LedgerSummary& summary, auto&) { summary.status.state = JobState::succeeded; });
  CHECK_CONTAINS(violations_with(bug), "one-result: job 0 has ended with 0 results stored");
}

TEST_CASE("progress: a holder claims tasks that it will never run") {
  const Bug bug = in_messages<Report>([](Report& report) { report.claimed = TaskSet::first(30); });
  CHECK_CONTAINS(violations_with(bug), "progress: job 0 could be finished, but nothing has happened");
}

TEST_CASE("no-blame: a task fails because a node was lost") {
  const Bug bug = in_messages<Report>([](Report& report) {
    for (Result& result : report.results) result.problem = result.attempt == first_attempt ? "" : "its node was lost";
  });
  const std::string violations = violations_with(bug);
  CHECK_CONTAINS(violations, "says that it failed");
  CHECK_CONTAINS(violations, "no-blame: job 0 ended as failed");
}

TEST_CASE("soundness: a node starts more tasks than it has slots, or trips over itself") {
  const Bug overfills = [](sim::Machine&, Effects& effects) {
    if (!effects.slots.empty()) effects.slots.push_back(effects.slots.front());
  };
  CHECK_CONTAINS(violations_with(overfills), "soundness: internal error at");
  CHECK_CONTAINS(violations_with(in_messages<Report>([](Report&) { invariant(false); })),
                 "soundness: internal error at");
}

}  // namespace
}  // namespace potluck::test
