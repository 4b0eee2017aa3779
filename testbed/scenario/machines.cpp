// The sections `nodes` and `network`.

#include <algorithm>
#include <set>

#include "protocol/limits.hpp"
#include "protocol/units.hpp"
#include "testbed/model/script.hpp"
#include "testbed/scenario/presets.hpp"
#include "testbed/scenario/sections.hpp"
#include "testbed/traces/readers.hpp"

namespace potluck::testbed {
namespace {

constexpr std::size_t longest_name = 100;  // Leaves room in a node's name for its number.
constexpr double shortest_mean_period = 0.01;

std::string checked_name(const Field& field, const std::string& name) {
  if (name.empty() || name.size() > longest_name || printable(name) != name || name.contains(':')) {
    field.fail("a name has 1 to {} bytes of printable text and no colon, unlike {}", longest_name, cited(name));
  }
  return name;
}

Departure read_departure(const Field& field) {
  for (const Departure how : {Departure::crash, Departure::vanish, Departure::sleep, Departure::leave}) {
    if (field.text() == to_string(how)) return how;
  }
  field.fail("expected crash, vanish, sleep or leave, not {}", cited(field.text()));
}

Distribution read_period(const Field& field, const Library& library) {
  Distribution period = read_distribution(field, Quantity::time, Zero::refused, library);
  if (period.mean() < shortest_mean_period) field.fail("the mean must be at least 10ms");
  return period;
}

void read_preset(const Field& field, Churn& churn) {
  field.allow({"preset", "fit", "how"});
  const auto preset = std::ranges::find(churn_presets(), field["preset"].text(), &ChurnPreset::name);
  if (preset == churn_presets().end()) {
    std::vector<std::string> names;
    for (const ChurnPreset& each : churn_presets()) names.emplace_back(each.name);
    field["preset"].fail("there is no preset {}; there are {}", cited(field["preset"].text()), join(names, ", "));
  }
  const std::string family = field.find("fit") ? field["fit"].text() : "weibull";
  const auto up = fitted(preset->up, family);
  const auto down = fitted(preset->down, family);
  if (!up || !down) field["fit"].fail("expected weibull, gamma, lognormal or exponential, not {}", cited(family));
  churn.up = *up;
  churn.down = *down;
}

Churn read_churn(const Field& field, const Library& library) {
  field.allow({"up", "down", "trace", "from", "preset", "fit", "how"});
  Churn churn{.how = field.find("how") ? read_departure(field["how"]) : Departure::vanish};
  const std::string source = field.which_of({"up", "trace", "preset"});
  if (source == "preset") {
    read_preset(field, churn);
  } else if (source == "up") {
    field.allow({"up", "down", "how"});
    churn.up = read_period(field["up"], library);
    churn.down = read_period(field["down"], library);
  } else {
    field.allow({"trace", "from", "how"});
    churn.trace = library.load(field["trace"], read_availability);
    if (churn.trace->hosts.empty() || churn.trace->length < 1s) field["trace"].fail("the trace covers no time");
    if (field.find("from")) churn.from = read_duration(field["from"], Zero::allowed);
    if (churn.from >= churn.trace->length) field["from"].fail("the trace ends after {}", describe(churn.trace->length));
  }
  return churn;
}

std::vector<std::string> read_clusters(const Field& field, const std::string& group, std::uint32_t count) {
  if (!field.find("cluster") && !field.find("clusters")) return {group};
  if (field.which_of({"cluster", "clusters"}) == "cluster")
    return {checked_name(field["cluster"], field["cluster"].text())};
  const Field given = field["clusters"];
  std::vector<std::string> names;
  if (given.is_list()) {
    for (const Field& item : given.items()) names.push_back(checked_name(item, item.text()));
  } else {
    const std::uint32_t clusters = read_count(given, 1, most_nodes);
    for (std::uint32_t number = 1; number <= clusters; ++number) names.push_back(sprint("{}-c{}", group, number));
  }
  if (names.empty() || names.size() > count)
    given.fail("{} cannot fill {}", counted(count, "node"), counted(names.size(), "cluster"));
  return names;
}

NodeGroup read_group(const Field& field, const std::string& name, const Library& library) {
  field.allow({"count", "cluster", "clusters", "slots", "speed", "policy", "churn", "background", "disk_latency"});
  NodeGroup group{.name = checked_name(field, name)};
  if (const auto slots = field.find("slots")) {
    if (!slots->is_map()) read_count(*slots, 0, limits::slots);
    group.slots = read_distribution(*slots, Quantity::count, Zero::allowed, library);
    if (group.slots.mean() > limits::slots) slots->fail("a node can have {} slots", limits::slots);
  }
  if (const auto speed = field.find("speed"))
    group.speed = read_distribution(*speed, Quantity::number, Zero::refused, library);
  if (const auto latency = field.find("disk_latency")) group.disk_latency = read_duration(*latency, Zero::allowed);
  if (const auto policy = field.find("policy")) group.policy = read_policy(*policy);
  if (const auto churn = field.find("churn")) group.churn = read_churn(*churn, library);
  if (const auto background = field.find("background")) {
    background->allow({"load", "every"});
    group.background = {read_distribution((*background)["load"], Quantity::share, Zero::allowed, library),
                        read_period((*background)["every"], library)};
  }
  return group;
}

// Clusters take the rows with their names or, if none has one, the first rows.
void read_matrix(const Field& field, const Library& library, Scenario& scenario) {
  field.allow({"matrix"});
  NetworkPlan& network = scenario.network;
  network.matrix = library.load(field["matrix"], read_latency_matrix);
  const std::vector<std::string>& places = network.matrix->places;
  const bool by_name = std::ranges::find_first_of(scenario.clusters, places) != scenario.clusters.end();
  for (const std::string& cluster : scenario.clusters) {
    const std::size_t row = by_name ? std::ranges::find(places, cluster) - places.begin() : network.places.size();
    if (row == places.size() && by_name)
      field.fail("the matrix names some of the clusters, but not {}", cited(cluster));
    if (row == places.size())
      field.fail("the matrix has {} for {} clusters", counted(places.size(), "place"), scenario.clusters.size());
    network.places.push_back(row);
  }
  if (by_name) return;
  scenario.notes.push_back(sprint("{}: no row of the matrix has a cluster's name, so the clusters take the first: {}",
                                  field.where(),
                                  printable(join(std::span(places).first(scenario.clusters.size()), ", "))));
}

void read_link(const Field& field, const Library& library, bool with_latency, LinkPlan& link) {
  constexpr double longest_latency = 1;  // Nodes give up on a call after three seconds.
  field.allow({"latency", "bandwidth"});
  if (const auto latency = field.find("latency"); latency && with_latency) {
    link.latency = read_distribution(*latency, Quantity::time, Zero::allowed, library);
    if (link.latency.mean() > longest_latency) latency->fail("nodes cannot connect with a latency of over 1s");
  }
  if (const auto bandwidth = field.find("bandwidth")) {
    link.bandwidth = read_distribution(*bandwidth, Quantity::bandwidth, Zero::refused, library);
  }
}

}  // namespace

void read_nodes(const Field& field, const Library& library, Scenario& scenario) {
  std::map<std::string, std::size_t> cluster_numbers;
  std::set<std::string> taken;
  for (const std::string& name : field.keys_in_file()) {
    const std::optional<Field> group = field.find(name);
    if (!group) continue;
    scenario.groups.push_back(read_group(*group, name, library));
    const std::uint32_t count = group->find("count") ? read_count((*group)["count"], 1, most_nodes) : 1;
    if (scenario.nodes.size() + count > most_nodes) group->fail("a scenario can have {} nodes", most_nodes);
    const std::vector<std::string> clusters = read_clusters(*group, name, count);
    for (std::uint32_t number = 0; number < count; ++number) {
      const std::string& cluster = clusters[number * clusters.size() / count];
      const auto [entry, fresh] = cluster_numbers.try_emplace(cluster, scenario.clusters.size());
      if (fresh) scenario.clusters.push_back(cluster);
      scenario.nodes.push_back(
          {count == 1 ? name : sprint("{}-{}", name, number + 1), scenario.groups.size() - 1, entry->second});
      if (!taken.insert(scenario.nodes.back().name).second)
        group->fail("two nodes would be called {}", cited(scenario.nodes.back().name));
    }
  }
  if (scenario.nodes.empty()) field.fail("name at least one group of nodes");
}

void read_network(const Field& field, const Library& library, Scenario& scenario) {
  field.allow({"local", "wide"});
  NetworkPlan& network = scenario.network;
  if (const auto local = field.find("local")) read_link(*local, library, true, network.local);
  network.wide = network.local;
  const std::optional<Field> wide = field.find("wide");
  if (!wide) return;
  const std::optional<Field> latency = wide->find("latency");
  const bool from_matrix = latency && latency->is_map() && latency->find("matrix");
  read_link(*wide, library, !from_matrix, network.wide);
  if (from_matrix) read_matrix(*latency, library, scenario);
}

std::vector<NodeIndex> read_selection(const Field& field, const Scenario& scenario) {
  std::set<NodeIndex> chosen;
  for (const Field& item : field.items()) {
    const std::string name = item.text();
    const auto choose = [&](auto name_of_seat) {
      bool any = false;
      for (NodeIndex node = 0; node < scenario.nodes.size(); ++node) {
        if (name_of_seat(scenario.nodes[node]) != name) continue;
        chosen.insert(node);
        any = true;
      }
      return any;
    };
    if (choose([&](const Seat& seat) -> const std::string& { return scenario.groups[seat.group].name; }) ||
        choose([&](const Seat& seat) -> const std::string& { return scenario.clusters[seat.cluster]; }) ||
        choose([](const Seat& seat) -> const std::string& { return seat.name; })) {
      continue;
    }
    std::vector<std::string> groups;
    groups.reserve(scenario.groups.size());
    for (const NodeGroup& group : scenario.groups) groups.push_back(group.name);
    item.fail("there is no group, cluster or node {}; the groups are {}", cited(name), join(groups, ", "));
  }
  if (chosen.empty()) field.fail("name at least one group");
  return {chosen.begin(), chosen.end()};
}

}  // namespace potluck::testbed
