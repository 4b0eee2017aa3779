#include <algorithm>
#include <atomic>
#include <filesystem>
#include <set>

#include "node/cli/options.hpp"
#include "node/cli/terminal.hpp"
#include "testbed/console.hpp"
#include "testbed/pages/pages.hpp"
#include "testbed/report/data.hpp"
#include "testbed/report/words.hpp"
#include "testbed/sim/simulation.hpp"

namespace potluck::testbed {
namespace {

constexpr std::uint32_t most_runs = 100'000;

// A comma after a policy's parameters starts the next policy unless another parameter follows.
std::vector<std::string> split_policies(const std::vector<std::string>& lists) {
  std::vector<std::string> policies;
  for (const std::string& list : lists) {
    for (const std::string_view part : split(list, ',')) {
      const bool continues = part.contains('=') && !part.contains(':') && !policies.empty();
      continues ? policies.back().append(",").append(part) : policies.emplace_back(part);
    }
  }
  return policies;
}

// Commas inside braces and brackets belong to the value.
std::vector<std::string> split_values(const std::string& key, std::string_view list) {
  std::vector<std::string> values{""};
  int depth = 0;
  for (const char letter : list) {
    depth += static_cast<int>(letter == '{' || letter == '[') - static_cast<int>(letter == '}' || letter == ']');
    letter == ',' && depth == 0 ? values.emplace_back() : values.back() += letter;
  }
  if (std::ranges::count(values, "") > 0) throw BadInput("--vary {} has an empty value", cited(key));
  return values;
}

// Sets out the contenders, and returns the scenario of each.
std::vector<Scenario> line_up(const Options& options, std::uint32_t seeds, Comparison& comparison) {
  std::vector<std::vector<std::string>> choices{{}};
  const std::vector<std::string> policies = split_policies(options.policies);
  for (const auto& [key, list] : parse_changes(options.vary, "--vary")) {
    if (std::ranges::count(comparison.varied, key) > 0)
      throw BadInput("{} is varied twice; list its values once", cited(key));
    if (key == "policy") throw BadInput("to vary the policy, list its values with --policy");
    comparison.varied.push_back(key);
    const std::vector<std::string> values = split_values(key, list);
    if (choices.size() * values.size() > most_runs) throw BadInput("a comparison can have {} runs", most_runs);
    for (const std::vector<std::string>& choice : std::exchange(choices, {})) {
      for (const std::string& value : values) choices.emplace_back(choice).push_back(value);
    }
  }
  if (choices.size() * std::max<std::size_t>(policies.size(), 1) * seeds > most_runs)
    throw BadInput("a comparison can have {} runs", most_runs);
  std::vector<Scenario> scenarios;
  for (const std::vector<std::string>& choice : choices) {
    Changes changes = parse_changes(options.set, "--set");
    for (std::size_t key = 0; key < choice.size(); ++key) changes.emplace_back(comparison.varied[key], choice[key]);
    const Scenario scenario = load_scenario(options.path, changes);
    comparison.scenario = scenario.name;
    for (std::size_t index = 0; index < std::max<std::size_t>(policies.size(), 1); ++index) {
      scenarios.push_back(scenario);
      if (!policies.empty()) impose_policy(scenarios.back(), policies[index]);
      comparison.contenders.push_back({scenarios.back().policies_in_words(), choice, std::vector<Trial>(seeds)});
    }
  }
  return scenarios;
}

std::string run_in_words(const Comparison& comparison, const Contender& contender, std::uint64_t seed) {
  std::string words = "with " + contender.policy;
  for (std::size_t key = 0; key < contender.values.size(); ++key)
    words += sprint(", {}={}", comparison.varied[key], contender.values[key]);
  return sprint("{} and seed {}", printable(words), seed);
}

// Runs share nothing that they change.
class Trials {
 public:
  Trials(const std::vector<Scenario>& scenarios, std::uint64_t first_seed, Comparison& comparison)
      : scenarios_(scenarios),
        first_seed_(first_seed),
        comparison_(comparison),
        contenders_(comparison.contenders),
        fractions_(scenarios.size() * contenders_.front().trials.size()) {}

  void run(std::uint32_t threads) {
    run_in_parallel(fractions_.size(), threads, stopping_, std::bind_front(&Trials::play, this),
                    std::bind_front(&Trials::show, this));
  }

 private:
  struct Stopped : std::exception {};

  void play(std::size_t run) {
    const std::size_t contender = run % contenders_.size();
    const std::size_t trial = run / contenders_.size();
    const auto on_progress = [this, run](const RunProgress& progress) {
      if (stopping_) throw Stopped();
      fractions_[run] = progress.fraction;
    };
    try {
      contenders_[contender].trials[trial] =
          trial_of(sim::Simulation(scenarios_[contender], first_seed_ + trial).run(on_progress));
    } catch (const Unplayable& error) {
      throw BadInput("{}, {}", run_in_words(comparison_, contenders_[contender], first_seed_ + trial), error.what());
    } catch (const Stopped&) {
      return;
    }
    fractions_[run] = 1;
    ++done_;
  }

  void show(ProgressLine& line) const {
    double sum = 0;
    for (const std::atomic<double>& fraction : fractions_) sum += fraction;
    line.show(sum / static_cast<double>(fractions_.size()),
              [this] { return sprint("{} of {} done", done_.load(), counted(fractions_.size(), "run")); });
  }

  const std::vector<Scenario>& scenarios_;
  std::uint64_t first_seed_;
  const Comparison& comparison_;
  std::vector<Contender>& contenders_;
  std::vector<std::atomic<double>> fractions_;
  std::atomic<std::size_t> done_ = 0;
  std::atomic<bool> stopping_ = false;
};

// True if every guarantee held.
bool tell_of_trouble(const Comparison& comparison, const std::set<std::string>& told) {
  bool held = true;
  for (const Contender& contender : comparison.contenders) {
    for (const Trial& trial : contender.trials) {
      const std::string run = run_in_words(comparison, contender, trial.seed);
      for (const std::string& note : trial.notes) {
        if (!told.contains(note)) tell(sprint("{}, {}", run, note));
      }
      if (trial.violations.empty()) continue;
      tell(sprint("{}, {} is broken: {}", run, trial.violations.front().guarantee,
                  printable(trial.violations.front().what)));
      held = false;
    }
  }
  return held;
}

}  // namespace

int compare_command(const Options& options) {
  const std::uint32_t seeds = cli::parse_count(options.seeds, "--seeds", 1, most_runs);
  const std::uint32_t threads = parse_threads(options.threads);
  const std::uint64_t first_seed = parse_seed(options.seed);
  Comparison comparison;
  const std::vector<Scenario> scenarios = line_up(options, seeds, comparison);
  cli::catch_interruptions(true);
  std::optional<OutputFile> csv;
  std::optional<OutputFile> page;
  if (!options.out.empty()) {
    std::error_code error;
    std::filesystem::create_directories(options.out, error);
    if (error) throw BadInput("cannot make the directory {}: {}", cited(options.out), error.message());
    csv.emplace(options.out + "/runs.csv");
    page.emplace(options.out + "/index.html");
  }
  std::set<std::string> told;
  for (const Scenario& scenario : scenarios) told.insert(scenario.notes.begin(), scenario.notes.end());
  for (const std::string& note : told) tell(note);

  Trials(scenarios, first_seed, comparison).run(threads);
  options.json ? cli::print(to_json(comparison)) : cli::print_table(table_of(comparison));
  tell(sprint("means over {}{}", counted(seeds, "seed"), seeds > 1 ? ", with 95% intervals" : ""));
  const bool held = tell_of_trouble(comparison, told);
  if (csv && page) {
    csv->write(to_csv(comparison));
    csv->keep();
    page->write(comparison_page(comparison, options.command_line));
    page->keep();
    tell(sprint("wrote runs.csv and index.html in {}", cited(options.out)));
  }
  return held ? cli::success : cli::failure;
}

}  // namespace potluck::testbed
