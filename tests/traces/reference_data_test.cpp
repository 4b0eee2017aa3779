// Published traces, against values that were worked out apart from these readers.

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/traces/fixtures.hpp"

namespace potluck::test {
namespace {

std::string reference_file(const std::string& path) {
  const std::ifstream file(sprint("{}/{}", reference_data, path), std::ios::binary);
  REQUIRE_MESSAGE(file.is_open(), path);
  return (std::ostringstream() << file.rdbuf()).str();
}

std::map<std::string, double> reference_facts(const std::string& path) {
  std::map<std::string, double> facts;
  for (const testbed::TraceFact& fact : testbed::facts_about(testbed::read_trace(reference_file(path), path))) {
    facts[fact.key] = std::visit([](auto value) { return static_cast<double>(value); }, fact.value);
  }
  return facts;
}

void check_expected_values(const std::string& folder) {
  const std::string table = with_replaced(reference_file(folder + "/expected.csv"), "\r", "");
  std::vector<std::string_view> rows = split(table, '\n');
  std::erase(rows, "");
  REQUIRE(rows.size() > 1);
  const std::vector<std::string_view> keys = split(rows[0], ',');
  for (const std::string_view row : std::span(rows).subspan(1)) {
    const std::vector<std::string_view> cells = split(row, ',');
    const auto facts = reference_facts(sprint("{}/{}", folder, cells[0]));
    for (std::size_t column = 1; column < keys.size(); ++column) {
      const double found = facts.at(std::string(keys[column]));
      const double error = std::abs(found - std::stod(std::string(cells.at(column))));
      CHECK_MESSAGE(error < 0.001, row, ": ", keys[column], " is ", found);
    }
  }
}

TEST_CASE("published job logs" * doctest::skip(reference_data == nullptr)) { check_expected_values("swf"); }

TEST_CASE("published workflows" * doctest::skip(reference_data == nullptr)) {
  check_expected_values("workflows");
  const auto newest = reference_facts("workflows/wfformat/epigenomics-v1.5.json");
  for (const char* version : {"1.0", "1.3", "1.4"}) {
    CHECK(reference_facts(sprint("workflows/wfformat/epigenomics-v{}.json", version)) == newest);
  }
}

TEST_CASE("published availability, speeds and round trips" * doctest::skip(reference_data == nullptr)) {
  const auto skype = reference_facts("churn/skype-superpeers.avt");
  CHECK(skype.at("hosts") == 2081);
  CHECK(skype.at("intervals") == 29217);
  CHECK(std::abs((skype.at("mean_up_s") / 3600) - 16.27) < 0.005);
  const auto lanl = reference_facts("churn/fta-lanl05.first2000.tab");
  CHECK(lanl.at("hosts") == 559);
  CHECK(lanl.at("intervals") == 721);
  CHECK(reference_facts("churn/lhc-host-speeds.txt").at("count") == 8882);
  const auto regions = testbed::read_latency_matrix(reference_file("latency/aws_2020_06_05_avg_rtt_ms.csv"), "f");
  CHECK(regions.places.size() == 19);
  CHECK(regions.round_trip(0, 1) == 382'868us);
  CHECK(regions.round_trip(1, 0) == 382'873us);
}

}  // namespace
}  // namespace potluck::test
