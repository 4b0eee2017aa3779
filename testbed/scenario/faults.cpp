// The section `faults`.

#include <algorithm>

#include "protocol/units.hpp"
#include "testbed/scenario/sections.hpp"

namespace potluck::testbed {
namespace {

Fault::Partition read_partition(const Field& field, const Scenario& scenario) {
  Fault::Partition partition{.one_way = field.find("one_way") && read_switch(field["one_way"])};
  std::vector<bool> placed(scenario.nodes.size());
  for (const Field& side : field["partition"].items()) {
    for (const NodeIndex node : partition.sides.emplace_back(read_selection(side, scenario))) {
      if (placed[node]) side.fail("{} is on two sides", cited(scenario.nodes[node].name));
      placed[node] = true;
    }
  }
  if (partition.sides.size() < 2) field["partition"].fail("list at least two sides, such as [[east], [west, north]]");
  return partition;
}

void read_victims(const Field& field, const Scenario& scenario, Fault& fault) {
  if (field.is_map()) field.allow({"group", "count"});
  fault.among = read_selection(field.is_map() ? field["group"] : field, scenario);
  const auto all = static_cast<std::uint32_t>(fault.among.size());
  fault.count = field.is_map() && field.find("count") ? read_count(field["count"], 1, all) : all;
}

Duration read_jump(const Field& field) {
  const std::string text = field.text();
  const auto length =
      parse_duration(std::string_view(text).substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0));
  if (!length || *length > std::chrono::years(10)) {
    field.fail("expected a time of up to ten years with its unit, such as 30d or -1h, not {}", cited(text));
  }
  return text.starts_with('-') ? -*length : *length;
}

}  // namespace

void read_fault(const Field& field, Scenario& scenario) {
  const std::vector<std::string> kinds{"crash", "vanish",    "sleep",     "leave",     "partition",
                                       "slow",  "slow_disk", "full_disk", "clock_jump"};
  std::vector<std::string> keys{"at", "for", "by", "one_way"};
  keys.insert(keys.end(), kinds.begin(), kinds.end());
  field.allow(keys);
  const std::string kind = field.which_of(kinds);
  keys = {"at", "for", kind};
  Fault fault{.at = read_duration(field["at"], Zero::allowed), .source = field.where()};
  if (const auto lasts = field.find("for")) fault.lasts = read_duration(*lasts, Zero::refused);

  if (kind == "partition") {
    fault.kind = read_partition(field, scenario);
    keys.emplace_back("one_way");
  } else {
    read_victims(field[kind], scenario, fault);
  }
  for (const Departure how : {Departure::crash, Departure::vanish, Departure::sleep, Departure::leave}) {
    if (kind == to_string(how)) fault.kind = Fault::Outage{how};
  }
  if (kind == "full_disk") fault.kind = Fault::FullDisk{};
  if (kind == "slow" || kind == "slow_disk" || kind == "clock_jump") keys.emplace_back("by");
  if (kind == "slow_disk") fault.kind = Fault::SlowDisk{read_duration(field["by"], Zero::refused)};
  if (kind == "clock_jump") fault.kind = Fault::ClockJump{read_jump(field["by"])};
  if (kind == "slow") {
    const double factor = read_quantity(field["by"], Quantity::number, Zero::refused);
    if (factor < 1) field["by"].fail("this is how many times slower the node becomes, so it must be at least 1");
    fault.kind = Fault::Slow{factor};
  }
  field.allow(keys);
  scenario.faults.push_back(std::move(fault));
}

}  // namespace potluck::testbed
