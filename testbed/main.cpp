#include <CLI/CLI.hpp>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "config/bad_input.hpp"
#include "node/cli/options.hpp"
#include "node/cli/terminal.hpp"
#include "overlay/sodium.hpp"
#include "testbed/commands.hpp"
#include "testbed/real/node_process.hpp"
#include "testbed/real/tasks.hpp"

namespace potluck::testbed {
namespace {

using Command = int (*)(const Options&);

// As it could be typed again.
std::string command_line_of(std::span<const std::string> arguments) {
  std::string line = "potluck-testbed";
  for (const std::string& word : arguments) {
    const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
      return std::isalnum(letter) != 0 || std::string_view("-_=.,:/+%").contains(static_cast<char>(letter));
    });
    line += plain ? " " + word : " '" + CLI::detail::find_and_replace(word, "'", "'\\''") + "'";
  }
  return line;
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "potluck-testbed " POTLUCK_RELEASE);
    app_.require_subcommand(1);
    add_scenario_commands();
    add_torture_command();
    CLI::App& inspect = add("inspect", inspect_command, "Say what a trace or a workflow file holds", "FILE",
                            "A job log, workflow, availability trace, latency matrix or list of numbers");
    inspect.add_flag("--json", options_.json, "Print JSON");

    CLI::App& up = add("up", up_command, "Start a pool of real nodes on loopback, with the homes DIR/n1, DIR/n2, ...",
                       "DIR", "Where the homes go");
    up.add_option("--nodes", options_.nodes, "How many nodes")->type_name("N")->required();
    up.add_option("--slots", options_.slots, "Slots on each (default: 1)")->type_name("N");
    up.add_option("--clusters", options_.clusters, "Divide them into this many clusters")->type_name("N");
    add_policy(up, "Their policy (default: adaptive)");
    add("down", down_command, "Stop such a pool; the homes stay", "DIR", "Where the homes are");
  }

  int run(std::span<const std::string> arguments) {
    try {
      app_.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw BadInput("{}; see `potluck-testbed --help`", printable(error.what()));
    }
    options_.command_line = command_line_of(arguments);
    return command_(options_);
  }

 private:
  CLI::App& add(const char* name, Command command, const char* help, const char* operand, const char* operand_help) {
    CLI::App& subcommand = *app_.add_subcommand(name, help);
    subcommand.callback([this, command] { command_ = command; });
    subcommand.add_option(operand, options_.path, operand_help)->type_name("")->required();
    return subcommand;
  }

  void add_policy(CLI::App& command, const char* help) {
    command
        .add_option_function<std::string>(
            "--policy", [this](const std::string& policy) { options_.policies = {policy}; }, help)
        ->type_name("NAME[:KEY=V,...]");
  }

  static void add_list(CLI::App& command, const char* name, std::vector<std::string>& values, const char* type,
                       const char* help) {
    command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
  }

  void add_torture_command() {
    CLI::App& torture =
        *app_.add_subcommand("torture", "Simulate random pools, jobs and faults, and check the guarantees");
    torture.callback([this] { command_ = torture_command; });
    torture.add_option("--seeds", options_.seeds, "How many")->type_name("N")->required();
    torture.add_option("--from", options_.seed, "The first of them (default: 1)")->type_name("SEED");
    torture.add_option("--threads", options_.threads, "Seeds at once (default: one per core)")->type_name("N");
    torture.add_flag("--story", options_.story, "Tell what happens in one seed, with the nodes' logs");
    torture.add_flag("--json", options_.json, "Print JSON");
  }

  void add_scenario_commands() {
    CLI::App& run = add("run", run_command, "Simulate a scenario, or play it on real nodes", "SCENARIO",
                        "A YAML file; see docs/scenarios.md");
    run.add_flag("--real", options_.real, "Use real nodes on loopback, in real time");
    run.add_option("--seed", options_.seed, "The same seed gives the same simulation (default: 1)")->type_name("N");
    add_policy(run, "For every node, in place of the scenario's");
    run.add_option("--events", options_.events, "Write what happened, as lines of JSON")->type_name("FILE");
    run.add_option("--report", options_.report, "Write a page of charts")->type_name("FILE.html");

    CLI::App& compare = add("compare", compare_command, "Simulate a scenario under several policies and seeds",
                            "SCENARIO", "A YAML file; see docs/scenarios.md");
    add_list(compare, "--policy", options_.policies, "A,B", "The policies (default: the scenario's)");
    compare.add_option("--seeds", options_.seeds, "How many seeds each gets (default: 5)")->type_name("N");
    compare.add_option("--seed", options_.seed, "The first of them (default: 1)")->type_name("N");
    add_list(compare, "--vary", options_.vary, "KEY=V1,V2", "Repeat it all for each value; several are crossed");
    compare.add_option("--out", options_.out, "Write runs.csv and index.html here")->type_name("DIR");
    compare.add_option("--threads", options_.threads, "Runs at once (default: one per core)")->type_name("N");
    for (CLI::App* command : {&run, &compare}) {
      add_list(*command, "--set", options_.set, "KEY=V",
               "Change the scenario; a key is a dotted path, such as nodes.lab.count");
      command->add_flag("--json", options_.json, "Print JSON");
    }
  }

  CLI::App app_{"Experiments with potluck's own nodes: simulated at scale, or real on this machine.",
                "potluck-testbed"};
  Options options_;
  Command command_ = nullptr;
};

// A large simulation is a tenth faster with its heap on huge pages, which glibc can be asked for only at the start.
void restart_with_huge_pages(std::span<const std::string> arguments) {
  const bool simulates = !arguments.empty() && (arguments.front() == "run" || arguments.front() == "compare") &&
                         std::ranges::count(arguments, "--real") == 0;
  if (!simulates || std::getenv("GLIBC_TUNABLES") != nullptr) return;  // NOLINT(concurrency-mt-unsafe)
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far.
  if (setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", 0) != 0) return;
  std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  execv(words.front().c_str(), host::pointers_to(words).data());
}

int dispatch(std::string_view program, std::span<const std::string> arguments) {
  if (program.ends_with(task_program)) return run_task(arguments);
  if (arguments.size() > 2 && arguments.front() == tied_command) run_tied(arguments.subspan(1));
  restart_with_huge_pages(arguments);
  sodium::initialise();
  const int status = Parser().run(arguments);
  cli::flush();
  return status;
}

}  // namespace
}  // namespace potluck::testbed

int main(int count, char** arguments) {
  namespace cli = potluck::cli;
  try {
    return potluck::testbed::dispatch(arguments[0], std::vector<std::string>(arguments + 1, arguments + count));
  } catch (const cli::Interrupted& interruption) {
    return 128 + interruption.signal;
  } catch (const std::exception& error) {
    std::ignore = std::fprintf(stderr, "potluck-testbed: %s\n", error.what());
    const bool bad_input = dynamic_cast<const potluck::BadInput*>(&error) != nullptr ||
                           dynamic_cast<const potluck::testbed::Unplayable*>(&error) != nullptr;
    return bad_input ? cli::bad_usage : cli::failure;
  }
}
