#include "node/cli/options.hpp"
#include "protocol/limits.hpp"
#include "testbed/console.hpp"
#include "testbed/real/local_pool.hpp"
#include "testbed/real/real_run.hpp"

namespace potluck::testbed {

int up_command(const Options& options) {
  PoolPlan plan{cli::parse_count(options.nodes, "--nodes", 1, most_real_nodes),
                cli::parse_count(options.slots, "--slots", 0, limits::slots),
                cli::parse_count(options.clusters, "--clusters", 0, most_real_nodes)};
  if (!options.policies.empty()) plan.policy = options.policies.front();
  const LocalPool pool(options.path);
  pool.up(plan);
  tell(sprint("started {}; try `potluck --home {} nodes`", counted(plan.nodes, "node"), printable(pool.home(1))));
  return cli::success;
}

int down_command(const Options& options) {
  tell("stopped " + counted(LocalPool(options.path).down(), "node"));
  return cli::success;
}

}  // namespace potluck::testbed
