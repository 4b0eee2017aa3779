#include "tests/bench/measurements.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <thread>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "tests/bench/figures.hpp"
#include "tests/bench/pool.hpp"
#include "tests/bench/survival.hpp"

namespace potluck::bench {
namespace {

using testbed::output_of;

double mebibytes(pid_t process, std::string_view file, std::string_view field) {
  return number_after(host::read_file(sprint("/proc/{}/{}", process, file)).value(), field) / limits::kib;
}

// The floor: vfork and exec, and nothing else.
void start_bare(char* const* words, char* const* environment) {
  if (vfork() == 0) {  // NOLINT(bugprone-unsafe-functions, cert-msc24-c, cert-msc33-c): it is what is measured.
    execve(words[0], words, environment);
    _exit(127);
  }
}

void spawn_bare(const Work& work) {
  const std::vector<char*> words = host::pointers_to(work.command);
  const std::vector<char*> environment = host::pointers_to({});
  for (std::uint32_t started = 0, ended = 0; ended < work.tasks; ++ended) {
    for (; started < work.tasks && started - ended < work.nodes * work.slots; ++started)
      start_bare(words.data(), environment.data());
    if (int status = 0; wait(&status) < 0 || status != 0) throw std::runtime_error("a bare command failed");
  }
}

struct Contender {
  std::string name;
  std::function<double()> run;
  std::vector<double> seconds;
};

// They take turns, so that a machine whose speed drifts treats all alike.
std::vector<Contender> race(const Plan& plan, const Work& work) {
  const Pool pool(work.nodes, work.slots);
  const std::string command = join(work.command, " ");
  const std::string xargs =
      sprint("seq {} | env -i xargs -P{} -I{{}} {}", work.tasks, work.nodes * work.slots, command);
  std::vector<Contender> contenders{
      {"bare spawn", [&] { return seconds_of([&] { spawn_bare(work); }); }},
      {"potluck", [&] { return seconds_of([&] { output_of(pool.at_first(work.job())); }); }},
      {"xargs", [&] { return seconds_of([&] { output_of({{"sh", "-c", xargs}}); }); }},
  };
  for (const auto& [name, mode] : {std::pair("Work Queue", "workqueue"), std::pair("TaskVine", "taskvine")}) {
    const std::string line = sprint("{} {} --workers {} --slots {} --tasks {} -- {}", plan.peer, mode, work.nodes,
                                    work.slots, work.tasks, command);
    // Their scratch files go into memory, which is their best case.
    const testbed::Invocation peer{.words = {"sh", "-c", line}, .environment = {"TMPDIR=/dev/shm"}};
    if (!plan.peer.empty())
      contenders.push_back({name, [peer] { return number_after(output_of(peer), "\"seconds\":"); }});
  }
  for (int run = 0; run < plan.runs; ++run) {
    for (Contender& contender : contenders) contender.seconds.push_back(contender.run());
  }
  std::cout << sprint("\n{}\n\n", work.in_words());
  return contenders;
}

void measure_spawning(const Plan& plan) {
  const Work work{4, 1, 10'000, {"/bin/true"}};
  const std::vector<Contender> contenders = race(plan, work);
  std::cout << "| | Seconds | Tasks a second | Of the bare rate | potluck's rate over it |\n|---|---|---|---|---|\n";
  for (const Contender& each : contenders) {
    const double seconds = median(each.seconds);
    std::cout << sprint("| {} | {} | {:.0f} | {:.0f}% | {:.2f} |\n", each.name, median_and_range(each.seconds),
                        work.tasks / seconds, 100 * median(contenders[0].seconds) / seconds,
                        seconds / median(contenders[1].seconds));
  }
}

void measure_spreading(const Plan& plan) {
  const Work work{16, 4, 3200, {"/bin/sleep", "0.1"}};
  const double ideal = 0.1 * work.tasks / (work.nodes * work.slots);
  const std::vector<Contender> contenders = race(plan, work);
  std::cout << sprint("| | Seconds | Over the ideal {:.1f} s |\n|---|---|---|\n", ideal);
  for (const Contender& each : contenders) {
    std::cout << sprint("| {} | {} | {:.1f}% |\n", each.name, median_and_range(each.seconds),
                        100 * (median(each.seconds) / ideal - 1));
  }
}

void measure_submitting(const Plan& plan) {
  std::vector<double> milliseconds;
  std::vector<double> peaks;
  std::vector<double> growths;
  for (int run = 0; run < plan.runs; ++run) {
    const Pool pool(1, 1);
    const double before = mebibytes(pool.pid_of(1), "status", "VmRSS:");
    testbed::Outcome outcome;
    milliseconds.push_back(1000 * seconds_of([&] {
                             outcome = testbed::run(pool.at_first({"submit", "--array", "1-1000000", "sleep", "{}"}));
                           }));
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    peaks.push_back(static_cast<double>(outcome.peak_bytes) / limits::mib);
    growths.push_back(mebibytes(pool.pid_of(1), "status", "VmHWM:") - before);
  }
  std::cout << sprint(
      "\n`potluck submit --array 1-1000000 sleep {{}}`\n\n| Time | The command's peak memory | The node's growth |\n"
      "|---|---|---|\n| {:.1f} ms | {:.1f} MiB | {:.1f} MiB |\n",
      median(milliseconds), median(peaks), median(growths));
}

void measure_idling() {
  const Pool pool(4, 1);
  const pid_t node = pool.pid_of(1);
  const pid_t launcher = std::stoi(host::read_file(sprint("/proc/{0}/task/{0}/children", node)).value());
  std::cout
      << "\nAn idle node in a pool of 4, with its launcher\n\n| | Resident, summed | Proportional |\n|---|---|---|\n";
  for (const char* when : {"new", "after a job of 10000 tasks"}) {
    std::this_thread::sleep_for(3s);  // Runners retire after one.
    const auto both = [&](std::string_view field) {
      return mebibytes(node, "smaps_rollup", field) + mebibytes(launcher, "smaps_rollup", field);
    };
    std::cout << sprint("| {} | {:.1f} MiB | {:.1f} MiB |\n", when, both("Rss:"), both("Pss:"));
    if (when == std::string_view("new")) output_of(pool.at_first({"run", "--repeat", "10000", "/bin/true"}));
  }
}

testbed::Outcome run_example(const std::string& name, const Words& options) {
  Words words{testbed::sibling_program("potluck-testbed"), "run",
              sprint("{}/testbed/examples/{}.yaml", POTLUCK_SOURCE_DIR, name), "--json"};
  words.insert(words.end(), options.begin(), options.end());
  testbed::Outcome outcome = testbed::run({words});
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return outcome;
}

void measure_simulating(const Plan& plan) {
  std::cout << "\nSimulations, a seed for each run\n\n| Scenario | Simulated time, s | Million events | Seconds | "
               "Events a second | Peak memory |\n|---|---|---|---|---|---|\n";
  for (const char* name : {"queueing", "front-ends", "far-apart", "desktop-grid"}) {
    std::vector<double> spans;
    std::vector<double> events;
    std::vector<double> seconds;
    std::vector<double> rates;
    std::uint64_t peak = 0;
    for (int seed = 1; seed <= plan.runs; ++seed) {
      testbed::Outcome outcome;
      seconds.push_back(seconds_of([&] { outcome = run_example(name, {"--seed", std::to_string(seed)}); }));
      spans.push_back(number_after(outcome.out, "\"duration_s\":"));
      events.push_back(number_after(outcome.out, "\"events\":"));
      rates.push_back(events.back() / seconds.back());
      peak = std::max(peak, outcome.peak_bytes);
    }
    std::cout << sprint("| {} | {:.0f} | {:.1f} | {:.1f} ({:.1f} to {:.1f}) | {:.0f} | {} MiB |\n", name, median(spans),
                        median(events) / 1e6, median(seconds), std::ranges::min(seconds), std::ranges::max(seconds),
                        median(rates), peak / limits::mib);
  }
}

void measure_agreement(const Plan& plan) {
  std::cout
      << "\nSimulated and real, a seed for each run\n\n| Scenario | Measure | Simulated | Real |\n|---|---|---|---|\n";
  const std::vector<std::pair<std::string, Words>> cases{
      {"two-offices", {"--set", "faults=[]"}},
      {"two-offices", {}},
      {"front-ends",
       {"--set", "warm_up=10s", "--set",
        "workload.stream={at_nodes: front, jobs: 1500, rate: 90/s, work: {exponential: {mean: 1s}}}"}}};
  for (const auto& [name, changes] : cases) {
    std::map<std::string, std::array<std::vector<double>, 2>> figures{
        {"makespan_s", {}}, {"mean_response_s", {}}, {"messages", {}}};
    for (int run = 0; run < 2 * plan.runs; ++run) {
      Words options = changes;
      options.insert(options.end(), {"--seed", std::to_string(1 + (run / 2))});
      if (run % 2 == 1) options.emplace_back("--real");
      const Bytes json = run_example(name, options).out;
      for (auto& [key, values] : figures) values.at(run % 2).push_back(number_after(json, sprint("\"{}\":", key)));
    }
    for (const auto& [key, values] : figures) {
      std::cout << sprint("| {} {} | {} | {:.2f} | {:.2f} |\n", name, join(changes, " "), key, median(values[0]),
                          median(values[1]));
    }
  }
}

}  // namespace

void measure(const Plan& plan) {
  const auto wanted = [&plan](std::string_view name) { return plan.only.empty() || plan.only == name; };
  std::cout << std::unitbuf
            << sprint("Medians of {}, on {}.\n", counted(plan.runs, "run"),
                      counted(std::thread::hardware_concurrency(), "core"));
  if (plan.peer.empty()) std::cout << "Work Queue and TaskVine are not measured: there is no --peer command.\n";
  // First, while this process is small: a child's peak memory counts its parent's.
  if (wanted("submit")) measure_submitting(plan);
  if (wanted("idle")) measure_idling();
  if (wanted("spawn")) measure_spawning(plan);
  if (wanted("spread")) measure_spreading(plan);
  if (wanted("recover")) measure_recovery(plan);
  if (wanted("keepers")) measure_keepers(plan);
  if (plan.only == "alarms") measure_false_alarms(plan);
  if (wanted("simulate")) measure_simulating(plan);
  if (wanted("agree")) measure_agreement(plan);
}

}  // namespace potluck::bench
