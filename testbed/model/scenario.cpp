#include "testbed/model/scenario.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "protocol/overloaded.hpp"
#include "protocol/text.hpp"

namespace potluck::testbed {

std::string Scenario::policies_in_words() const {
  std::vector<std::string> used;
  for (const NodeGroup& group : groups) {
    const std::string& each = group.policy.empty() ? policy : group.policy;
    if (std::ranges::find(used, each) == used.end()) used.push_back(each);
  }
  return join(used, " + ");
}

std::string_view to_string(Departure how) {
  constexpr std::array<std::string_view, 4> names{"crash", "vanish", "sleep", "leave"};
  return names.at(std::to_underlying(how));
}

std::string_view name_of(const Fault& fault) {
  using namespace std::string_view_literals;
  return std::visit(Overloaded{
                        [](const Fault::Outage& outage) { return to_string(outage.how); },
                        [](const Fault::Partition&) { return "partition"sv; },
                        [](const Fault::Slow&) { return "slow"sv; },
                        [](const Fault::SlowDisk&) { return "slow_disk"sv; },
                        [](const Fault::FullDisk&) { return "full_disk"sv; },
                        [](const Fault::ClockJump&) { return "clock_jump"sv; },
                    },
                    fault.kind);
}

}  // namespace potluck::testbed
