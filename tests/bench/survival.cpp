#include "tests/bench/survival.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <thread>

#include "node/cli/client.hpp"
#include "protocol/text.hpp"
#include "tests/bench/figures.hpp"
#include "tests/bench/pool.hpp"

namespace potluck::bench {
namespace {

struct Loss {
  std::string_view what;
  bool of_lead;
  int signal;
  Duration target;
};

JobStatus latest_job(const Pool& pool) {
  const host::Home home(pool.home(1));
  return cli::Client(home).find_job("last");
}

void poll_until(std::string_view what, const std::function<bool()>& condition) {
  for (const Instant deadline = host::now().instant + 1min; !condition(); std::this_thread::sleep_for(1ms)) {
    if (host::now().instant > deadline) throw std::runtime_error(sprint("waited a minute for {}", what));
  }
}

// From the signal until a log shows the remedy. `phase` is how far the tasks have come by then.
double milliseconds_to_recover(const Loss& loss, Duration phase) {
  constexpr std::uint32_t nodes = 5;
  constexpr std::uint32_t slots = 2;
  const Pool pool(nodes, slots);
  testbed::output_of(pool.at_first({"submit", "--repeat", "1000", "/bin/sleep", "1"}));
  poll_until("two rounds of tasks", [&] { return latest_job(pool).succeeded >= 2 * nodes * slots; });
  const std::vector<std::string> keepers = latest_job(pool).keepers;
  std::uint32_t victim = 1;
  while (!loss.of_lead && std::ranges::count(keepers, sprint("n{}", victim)) > 0) ++victim;
  const auto is_remedy = [&, source = sprint(" from n{}", victim)](const std::string& line) {
    return line.contains(loss.of_lead ? ": took over" : ": took back") && line.ends_with(source);
  };
  std::this_thread::sleep_for(phase);
  if (std::ranges::any_of(pool.log_lines(), is_remedy)) throw std::runtime_error("a healthy node was given up");
  const double seconds = seconds_of([&] {
    pool.signal(victim, loss.signal);
    poll_until("the pool to recover", [&] { return std::ranges::any_of(pool.log_lines(), is_remedy); });
  });
  if (loss.signal == SIGSTOP) pool.signal(victim, SIGKILL);
  return 1000 * seconds;
}

bool is_alarm(const std::string& line) {
  return line.starts_with("lost ") || line.contains(": took back") || line.contains(": took over") ||
         line.contains(": nobody claims") || line.contains(" keeps it in place of ");
}

}  // namespace

void measure_recovery(const Plan& plan) {
  constexpr std::array losses{Loss{"A killed holder's tasks are queued again", false, SIGKILL, 200ms},
                              Loss{"A frozen holder's tasks are queued again", false, SIGSTOP, 5s},
                              Loss{"A killed lead is replaced", true, SIGKILL, 1s},
                              Loss{"A frozen lead is replaced", true, SIGSTOP, 6s}};
  std::cout << "\nThe loss of one of 5 nodes of 2 slots, during a job of `sleep 1`\n\n"
               "| | Milliseconds | Target |\n|---|---|---|\n";
  for (const Loss& loss : losses) {
    std::vector<double> milliseconds;
    milliseconds.reserve(plan.runs);
    for (int run = 0; run < plan.runs; ++run)
      milliseconds.push_back(milliseconds_to_recover(loss, Duration(1s) * run / plan.runs));
    std::cout << sprint("| {} | {} | {} |\n", loss.what, median_and_range(milliseconds, 0), loss.target / 1ms);
  }
}

void measure_false_alarms(const Plan& plan) {
  constexpr std::uint32_t nodes = 16;
  const Pool pool(nodes, 1);
  // Tasks yield to their nodes. These threads do not.
  std::vector<std::jthread> spinners(std::thread::hardware_concurrency());
  for (std::jthread& spinner : spinners) {
    spinner = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
  }
  // Enough to outlast the watch, and few enough that the nodes stop by themselves should this process die.
  const std::string tasks = std::to_string(2 * nodes * (plan.alarm_seconds + 5));
  testbed::output_of(pool.at_first({"submit", "--repeat", tasks, "timeout 1 sha256sum /dev/zero; test $? = 124"}));
  std::this_thread::sleep_for(std::chrono::seconds(plan.alarm_seconds));
  const JobStatus job = latest_job(pool);
  if (job.over() || job.failed > 0) throw std::runtime_error("the job did not keep the pool busy");
  std::vector<std::string> alarms = pool.log_lines();
  std::erase_if(alarms, [](const std::string& line) { return !is_alarm(line); });
  std::cout << sprint(
      "\n{} nodes of 1 slot, with tasks that compute for a second, and a busy thread for each core besides\n\n"
      "| Seconds | Tasks ended | False alarms | Target |\n|---|---|---|---|\n| {} | {} | {} | 0 |\n",
      nodes, plan.alarm_seconds, job.succeeded, alarms.size());
  for (const std::string& alarm : alarms) std::cerr << alarm << '\n';
}

void measure_keepers(const Plan& plan) {
  std::cout << "\nThree keepers against `--keepers 1`\n\n| Job | One keeper, s | Three keepers, s | Throughput lost | "
               "Target |\n|---|---|---|---|---|\n";
  for (const Work& work : {Work{16, 4, 320, {"/bin/sleep", "1"}}, Work{4, 1, 10'000, {"/bin/true"}}}) {
    const std::array<Pool, 2> pools{Pool(work.nodes, work.slots, {"--keepers", "1"}), Pool(work.nodes, work.slots)};
    std::array<std::vector<double>, 2> seconds;
    for (int run = 0; run < 2 * plan.runs; ++run) {
      seconds.at(run % 2).push_back(seconds_of([&] { testbed::output_of(pools.at(run % 2).at_first(work.job())); }));
    }
    std::cout << sprint("| {} | {} | {} | {:.1f}% | under 5% |\n", work.in_words(), median_and_range(seconds[0]),
                        median_and_range(seconds[1]), 100 * (1 - (median(seconds[0]) / median(seconds[1]))));
  }
}

}  // namespace potluck::bench
