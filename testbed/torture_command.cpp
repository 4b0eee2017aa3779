#include <algorithm>
#include <mutex>

#include "config/bad_input.hpp"
#include "node/cli/options.hpp"
#include "node/cli/terminal.hpp"
#include "protocol/text.hpp"
#include "testbed/console.hpp"
#include "testbed/report/data.hpp"
#include "testbed/torture/trial.hpp"

namespace potluck::testbed {

int torture_command(const Options& options) {
  constexpr std::uint32_t most_seeds = 1'000'000'000;
  constexpr std::size_t failures_shown = 20;
  TortureSummary summary{cli::parse_count(options.seeds, "--seeds", 1, most_seeds), parse_seed(options.seed, "--from")};
  if (options.story && summary.seeds > 1) throw BadInput("--story tells of one seed; give --seeds 1");
  torture::Hooks hooks;
  if (options.story) hooks.tell = [](std::string_view line) { cli::print_error_stream(printable(line) + "\n"); };
  cli::catch_interruptions(true);

  std::mutex mutex;
  std::atomic<std::uint32_t> done = 0;
  std::atomic<bool> stopping = false;
  const auto play = [&](std::size_t index) {
    const torture::Outcome outcome = torture::run_trial(summary.first_seed + index, hooks);
    const std::scoped_lock lock(mutex);
    for (std::size_t path = 0; path < outcome.paths.size(); ++path)
      summary.paths[torture::path_names.at(path)] += outcome.paths.at(path) ? 1 : 0;
    if (!outcome.violations.empty()) summary.failures[summary.first_seed + index] = outcome.violations.front();
    ++done;
  };
  run_in_parallel(summary.seeds, parse_threads(options.threads), stopping, play, [&](ProgressLine& line) {
    if (options.story) return cli::throw_if_interrupted();
    line.show(static_cast<double>(done) / summary.seeds,
              [&] { return sprint("{} of {}", done.load(), counted(summary.seeds, "seed")); });
  });

  std::vector<std::vector<std::string>> rows{{"seeds", std::to_string(summary.seeds)},
                                             {"violations", std::to_string(summary.failures.size())}};
  for (const auto& [path, seeds] : summary.paths)
    rows.push_back({std::string(path), "reached by " + counted(seeds, "seed")});
  options.json ? cli::print(to_json(summary)) : cli::print_table(rows);
  for (std::size_t shown = 0; const auto& [seed, violation] : summary.failures) {
    if (++shown > failures_shown) break;
    tell(sprint("seed {}, at {:.3f} s: {} is broken: {}\n  {}", seed, to_seconds(violation.at.time_since_epoch()),
                violation.guarantee, printable(violation.what), replay_command(seed)));
  }
  return summary.failures.empty() ? cli::success : cli::failure;
}

}  // namespace potluck::testbed
