// The torture, and proof that its checks can fail.

#include <algorithm>

#include "testbed/torture/trial.hpp"
#include "tests/support/bugs.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

// What the first seed to notice the bug says.
std::string torture_with(const Bug& bug, std::string_view guarantee) {
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    const auto violations = torture::run_trial(seed, {.sabotage = bug}).violations;
    const auto found = std::ranges::find(violations, guarantee, &testbed::Violation::guarantee);
    if (found != violations.end()) return found->what;
  }
  return "";
}

TEST_CASE("torture: 400 seeds break no guarantee, and reach every rare path") {
  std::array<int, torture::path_names.size()> reached{};
  for (std::uint64_t seed = 1; seed <= 400; ++seed) {
    const torture::Outcome outcome = torture::run_trial(seed);
    for (const testbed::Violation& each : outcome.violations) FAIL_CHECK("seed ", seed, ": ", each.what);
    for (std::size_t path = 0; path < reached.size(); ++path) reached.at(path) += outcome.paths.at(path) ? 1 : 0;
  }
  CHECK(std::ranges::count(reached, 0) == 0);
}

TEST_CASE("torture: a seed replays its run") {
  CHECK(torture::run_trial(7).digest == torture::run_trial(7).digest);
  CHECK(torture::run_trial(7).digest != torture::run_trial(8).digest);
}

TEST_CASE("torture: it notices a job that is acknowledged while it is on one disk") {
  const Bug bug = [](sim::Machine&, Effects& effects) {
    for (StoreRequest& request : effects.store) {
      const auto* first = request.records.empty() ? nullptr : std::get_if<NewJob>(&request.records.front());
      if (first != nullptr && !first->own) request.records.clear();
    }
  };
  CHECK_CONTAINS(torture_with(bug, "survival"), "it was acknowledged while on 1 disk");
}

TEST_CASE("torture: it notices holders that are told too soon that a job is over") {
  const Bug bug = in_messages<Roster>([](Roster& roster) {
    if (roster.part != Part::leads) return;
    roster.standing.over = true;
    roster.passports.clear();
  });
  CHECK_CONTAINS(torture_with(bug, "survival"), "told a holder that a job is over");
}

TEST_CASE("torture: it notices a task with effects that starts twice") {
  const Bug bug = in_records<NewNote>([](NewNote& entry, auto&) { entry.note.grant = {}; });
  CHECK_CONTAINS(torture_with(bug, "at-most-once"), "was started again unasked");
}

TEST_CASE("torture: it notices ledgers that do not converge") {
  const Bug bug = in_messages<Entries>([](Entries& entries) {
    if (entries.page.results.size() > 1) entries.page.results.pop_back();
  });
  CHECK_CONTAINS(torture_with(bug, "convergence"), "has another ledger than the lead");
}

TEST_CASE("torture: it notices a result that is not what its attempt gave") {
  const Bug bug = in_records<NewResult>([](NewResult& entry, auto&) { entry.result.attempt = Attempt{77}; });
  CHECK_CONTAINS(torture_with(bug, "one-result"), "names another attempt");
}

TEST_CASE("torture: it notices a task that is blamed for nothing it did") {
  const Bug bug = in_messages<Report>([](Report& report) {
    for (Result& result : report.results) result.started = result.succeeded() ? result.started : WallTime{};
  });
  CHECK_CONTAINS(torture_with(bug, "no-blame"), "is blamed");
}

TEST_CASE("torture: it notices a job that never ends") {
  const Bug bug = in_messages<Report>([](Report& report) { report.results.clear(); });
  CHECK_CONTAINS(torture_with(bug, "progress"), "results, long after the last fault");
}

}  // namespace
}  // namespace potluck::test
