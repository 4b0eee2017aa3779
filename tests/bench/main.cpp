// Speed and memory, side by side with the bare spawn rate and with other schedulers. docs/performance.md
// has the method and the current figures.

#include <CLI/CLI.hpp>

#include <iostream>

#include "tests/bench/measurements.hpp"

int main(int count, char** arguments) {
  try {
    CLI::App app("Measures potluck with default settings: sandbox, encryption and ledger on.", "./dev bench");
    potluck::bench::Plan plan;
    app.add_option("--runs", plan.runs, "Runs of each measurement, of which the median counts (default: 3)")
        ->check(CLI::Range(1, 100));
    app.add_option("--peer", plan.peer,
                   "A shell command that times Work Queue and TaskVine. It is given `{workqueue|taskvine} --workers N "
                   "--slots S --tasks T -- COMMAND...`, and prints JSON with `seconds`");
    app.add_option("--only", plan.only, "Just this measurement. `alarms` is long, and runs only if it is named")
        ->check(
            CLI::IsMember({"spawn", "spread", "submit", "idle", "recover", "keepers", "alarms", "simulate", "agree"}));
    app.add_option("--alarm-seconds", plan.alarm_seconds, "How long `--only alarms` watches (default: 600)")
        ->check(CLI::Range(1, 86'400));
    CLI11_PARSE(app, count, arguments);
    potluck::bench::measure(plan);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "bench: " << error.what() << '\n';
    return 1;
  }
}
