// Scenarios written inside tests, and their simulation.
#pragma once

#include <map>

#include "testbed/model/figures.hpp"
#include "testbed/scenario/reader.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {

using testbed::History;
using Files = std::map<std::string, std::string>;

// As if from the file dir/test.yaml, which can name the `files`.
testbed::Scenario scenario_of(const std::string& yaml, const testbed::Changes& changes = {}, const Files& files = {});
testbed::Scenario scenario_in(const std::string& path, const testbed::Changes& changes = {});
std::string example(const std::string& name);  // Its path.

// These check that no guarantee broke.
History simulate(const testbed::Scenario& scenario, std::uint64_t seed = 1);
inline History simulate(const std::string& yaml) { return simulate(scenario_of(yaml)); }

// Not a number, if the run gives it no meaning.
double figure(const History& history, std::string_view key);

inline doctest::Approx within(double fraction, double value) {
  return doctest::Approx(value).epsilon(fraction).scale(0);
}

}  // namespace potluck::test
