#include <cmath>
#include <filesystem>

#include "node/cli/options.hpp"
#include "node/cli/terminal.hpp"
#include "protocol/units.hpp"
#include "testbed/console.hpp"
#include "testbed/pages/pages.hpp"
#include "testbed/real/real_run.hpp"
#include "testbed/report/data.hpp"
#include "testbed/report/words.hpp"
#include "testbed/sim/simulation.hpp"

namespace potluck::testbed {
namespace {

History play(const Scenario& scenario, std::uint64_t seed, bool real) {
  ProgressLine line;
  const OnProgress on_progress = [&line](const RunProgress& progress) {
    line.show(progress.fraction, [&progress] {
      return progress.elapsed ? sprint("{} of {} after {}", progress.results, counted(progress.tasks, "task"),
                                       describe(*progress.elapsed))
                              : "warming up";
    });
  };
  if (real) return play_for_real(scenario, seed, on_progress);
  History history = sim::Simulation(scenario, seed).run(on_progress);
  tell(sprint("simulated {} events in {}, {} a second", in_words("", static_cast<double>(history.events)),
              describe(line.elapsed()),
              in_words("", std::round(static_cast<double>(history.events) / to_seconds(line.elapsed())))));
  return history;
}

}  // namespace

int run_command(const Options& options) {
  const std::uint64_t seed = parse_seed(options.seed);
  Scenario scenario = load_scenario(options.path, parse_changes(options.set, "--set"));
  if (!options.policies.empty()) impose_policy(scenario, options.policies.front());
  if (options.real) check_playable(scenario);
  if (!options.events.empty() && options.events == options.report)
    throw BadInput("--events and --report name the same file");
  for (const std::string& path : {options.events, options.report}) {
    if (std::error_code missing; std::filesystem::equivalent(path, options.path, missing)) {
      throw BadInput("writing {} would replace the scenario; name another file", cited(path));
    }
  }
  cli::catch_interruptions(true);
  std::optional<OutputFile> events;
  std::optional<OutputFile> report;
  if (!options.events.empty()) events.emplace(options.events);
  if (!options.report.empty()) report.emplace(options.report);
  for (const std::string& note : scenario.notes) tell(note);

  const History history = play(scenario, seed, options.real);
  const std::vector<Figure> figures = figures_of(history);
  options.json ? cli::print(to_json(history, figures)) : cli::print_table(summary_of(history, figures));
  for (const std::string& note : std::span(history.notes).subspan(scenario.notes.size())) tell(note);
  for (const Violation& violation : history.violations) {
    tell(sprint("at {:.3f} s, {} is broken: {}", history.seconds(violation.at), violation.guarantee,
                printable(violation.what)));
  }
  if (events) {
    write_events(history, [&events](std::string_view line) { events->write(line); });
    events->keep();
  }
  if (report) {
    report->write(run_page(history, figures, options.command_line));
    report->keep();
  }
  return history.violations.empty() ? cli::success : cli::failure;
}

int inspect_command(const Options& options) {
  const Trace trace = read_trace(read_input(options.path), printable(options.path));
  Table rows{{"format", trace.format}};
  for (const TraceFact& fact : facts_about(trace)) {
    rows.push_back(
        {fact.key, std::visit([](auto number) { return sprint("{:.15g}", static_cast<double>(number)); }, fact.value)});
  }
  options.json ? cli::print(to_json(trace)) : cli::print_table(rows);
  return cli::success;
}

}  // namespace potluck::testbed
