#include "testbed/pages/contenders.hpp"

#include <algorithm>

#include "protocol/text.hpp"

namespace potluck::testbed {

Policies::Policies(const Comparison& comparison) {
  for (const Contender& contender : comparison.contenders) {
    if (place_of(contender) == names_.size()) names_.push_back(contender.policy);
  }
}

std::size_t Policies::place_of(const Contender& contender) const {
  return std::ranges::find(names_, contender.policy) - names_.begin();
}

std::vector<LegendEntry> Policies::legend() const {
  std::vector<LegendEntry> entries;
  entries.reserve(names_.size());
  for (const std::string& name : names_) entries.push_back({name, series_pen(entries.size())});
  return entries;
}

std::vector<Heat> heats_of(const Comparison& comparison, std::optional<std::size_t> ignored) {
  std::vector<Heat> heats;
  for (const Contender& contender : comparison.contenders) {
    std::vector<std::string> settings;
    for (std::size_t key = 0; key < comparison.varied.size(); ++key) {
      if (key != ignored) settings.push_back(sprint("{}={}", comparison.varied[key], contender.values.at(key)));
    }
    const std::string values = join(settings, ", ");
    const auto found = std::ranges::find(heats, values, &Heat::values);
    (found == heats.end() ? heats.emplace_back(Heat{values}) : *found).contenders.push_back(&contender);
  }
  return heats;
}

std::size_t seeds_of(const Comparison& comparison) {
  return comparison.contenders.empty() ? 0 : comparison.contenders.front().trials.size();
}

}  // namespace potluck::testbed
