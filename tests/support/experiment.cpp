#include "tests/support/experiment.hpp"

#include <cmath>

#include "testbed/console.hpp"
#include "testbed/sim/simulation.hpp"

namespace potluck::test {

testbed::Scenario scenario_of(const std::string& yaml, const testbed::Changes& changes, const Files& files) {
  return testbed::read_scenario(yaml, "dir/test.yaml", changes, [&files](const std::string& path) {
    if (!files.contains(path)) throw std::system_error(ENOENT, std::generic_category());
    return files.at(path);
  });
}

testbed::Scenario scenario_in(const std::string& path, const testbed::Changes& changes) {
  return testbed::load_scenario(path, changes);
}

std::string example(const std::string& name) { return POTLUCK_SOURCE_DIR "/testbed/examples/" + name; }

History simulate(const testbed::Scenario& scenario, std::uint64_t seed) {
  History history = sim::Simulation(scenario, seed).run();
  for (const testbed::Violation& violation : history.violations) FAIL_CHECK(violation.guarantee, ": ", violation.what);
  return history;
}

double figure(const History& history, std::string_view key) {
  return testbed::value_of(testbed::figures_of(history), key).value_or(NAN);
}

}  // namespace potluck::test
