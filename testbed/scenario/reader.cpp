#include "testbed/scenario/reader.hpp"

#include <filesystem>

#include "balancing/policies.hpp"
#include "testbed/scenario/sections.hpp"

namespace potluck::testbed {

std::string read_policy(const Field& field) {
  std::string text = field.is_map() ? field["name"].text() : field.text();
  for (const std::string& key : field.is_map() ? field.keys() : std::vector<std::string>{}) {
    if (key != "name") text += sprint("{}{}={}", text.contains(':') ? ',' : ':', key, field[key].text());
  }
  if (const auto policy = balancing::make_policy(text); !policy) field.fail("{}", policy.error());
  return text;
}

Scenario read_scenario(std::string yaml, const std::string& path, const Changes& changes, const ReadFile& read_file) {
  const Field root = Field::root(std::move(yaml), printable(path), changes);
  root.allow({"nodes", "network", "workload", "faults", "policy", "keepers", "warm_up", "duration"});
  const Library library(path, read_file);
  Scenario scenario{.name = std::filesystem::path(path).stem()};
  if (const auto policy = root.find("policy")) scenario.policy = read_policy(*policy);
  if (const auto keepers = root.find("keepers")) scenario.keepers = read_count(*keepers, 1, limits::keepers);
  if (const auto warm_up = root.find("warm_up")) scenario.warm_up = read_duration(*warm_up, Zero::allowed);
  if (const auto duration = root.find("duration")) scenario.duration = read_duration(*duration, Zero::refused);

  read_nodes(root["nodes"], library, scenario);
  scenario.network.wide = scenario.network.local;
  if (const auto network = root.find("network")) read_network(*network, library, scenario);
  if (const auto workloads = root.find("workload")) {
    for (const Field& workload : workloads->items()) read_workload(workload, library, scenario);
  }
  if (const auto faults = root.find("faults")) {
    for (const Field& fault : faults->items()) read_fault(fault, scenario);
  }
  root.check_changes_were_read();
  if (scenario.workloads.empty() && !scenario.duration)
    root.fail("give a `workload`, or a `duration` for an idle pool");
  return scenario;
}

void impose_policy(Scenario& scenario, const std::string& policy) {
  if (const auto made = balancing::make_policy(policy); !made) throw BadInput("{}", made.error());
  if (!scenario.policy.starts_with(policy + ":")) scenario.policy = policy;
  for (NodeGroup& group : scenario.groups) group.policy.clear();
}

}  // namespace potluck::testbed
