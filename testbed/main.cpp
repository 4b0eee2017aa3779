#include <CLI/CLI.hpp>

#include <iostream>

#include "config/bad_input.hpp"
#include "node/cli/options.hpp"
#include "protocol/limits.hpp"
#include "testbed/local_pool.hpp"

namespace potluck::testbed {
namespace {

constexpr std::uint32_t most_nodes = 1000;

int dispatch(int count, char** arguments) {
  CLI::App app("Pools of potluck nodes on one machine, for trying things out.", "potluck-testbed");
  app.set_version_flag("--version", "potluck-testbed " POTLUCK_RELEASE);
  app.require_subcommand(1);
  std::string directory;
  std::string nodes;
  std::string slots = "1";
  std::string clusters = "0";
  PoolPlan plan;

  CLI::App& up =
      *app.add_subcommand("up", "Start a pool of real nodes on loopback, with the homes DIR/n1, DIR/n2, ...");
  up.add_option("DIR", directory, "Where the homes go")->required();
  up.add_option("--nodes", nodes, "How many nodes")->type_name("N")->required();
  up.add_option("--slots", slots, "Slots on each (default: 1)")->type_name("N");
  up.add_option("--clusters", clusters, "Divide them into this many clusters")->type_name("N");
  up.add_option("--policy", plan.policy, "Their policy (default: adaptive)")->type_name("NAME[:KEY=V,...]");
  app.add_subcommand("down", "Stop such a pool; the homes stay")
      ->add_option("DIR", directory, "Where the homes are")
      ->required();
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw BadInput("{}; see `potluck-testbed --help`", printable(error.what()));
  }

  const LocalPool pool(directory);
  if (!up.parsed()) {
    std::cerr << sprint("potluck-testbed: stopped {}\n", counted(pool.down(), "node"));
    return cli::success;
  }
  plan.nodes = cli::parse_count(nodes, "--nodes", 1, most_nodes);
  plan.slots = cli::parse_count(slots, "--slots", 0, limits::slots);
  plan.clusters = cli::parse_count(clusters, "--clusters", 0, most_nodes);
  pool.up(plan);
  std::cerr << sprint("potluck-testbed: started {}; try `potluck --home {} nodes`\n", counted(plan.nodes, "node"),
                      printable(pool.home(1)));
  return cli::success;
}

}  // namespace
}  // namespace potluck::testbed

int main(int count, char** arguments) {
  try {
    return potluck::testbed::dispatch(count, arguments);
  } catch (const std::exception& error) {
    std::cerr << "potluck-testbed: " << error.what() << '\n';
    return dynamic_cast<const potluck::BadInput*>(&error) != nullptr ? potluck::cli::bad_usage : potluck::cli::failure;
  }
}
