#include "balancing/policies.hpp"

#include <algorithm>
#include <array>

#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::balancing {
namespace {

struct Named {
  std::string_view name;
  PolicyPtr (*make)(Parameters&);
};

constexpr std::array policies{
    Named{"adaptive", make_adaptive},
    Named{"none", make_none},
    Named{"sender", make_sender},
    Named{"receiver", make_receiver},
    Named{"symmetric", make_symmetric},
    Named{"random-stealing", make_random_stealing},
    Named{"crs", make_cluster_aware_stealing},
    Named{"k-site", make_k_site},
    Named{"wqr", make_work_queue_with_replication},
};

}  // namespace

Parameters::Parameters(std::string_view text) {
  if (text.empty()) return;
  for (const std::string_view pair : split(text, ',')) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos) {
      problem_ = sprint("{} is not of the form KEY=VALUE", cited(pair));
    } else if (!values_.emplace(pair.substr(0, equals), pair.substr(equals + 1)).second) {
      problem_ = sprint("{} is given twice", cited(pair.substr(0, equals)));
    }
  }
}

const std::string* Parameters::read(const std::string& key) {
  if (std::ranges::find(known_, key) == known_.end()) known_.push_back(key);
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : &found->second;
}

std::uint32_t Parameters::number(const std::string& key, std::uint32_t fallback, std::uint32_t least) {
  constexpr std::uint32_t most = 1000;
  const std::string* text = read(key);
  if (text == nullptr) return fallback;
  const auto value = parse_number(*text);
  if (value && *value >= least && *value <= most) return static_cast<std::uint32_t>(*value);
  problem_ = sprint("{} must be a whole number from {} to {}, not {}", key, least, most, cited(*text));
  return fallback;
}

Duration Parameters::duration(const std::string& key, Duration fallback) {
  const std::string* text = read(key);
  if (text == nullptr) return fallback;
  if (const auto value = parse_duration(*text)) return *value;
  problem_ = sprint("{} must be a duration such as 500ms or 2s, not {}", key, cited(*text));
  return fallback;
}

std::string Parameters::choice(const std::string& key, const std::vector<std::string>& choices) {
  const std::string* text = read(key);
  if (text == nullptr) return choices.front();
  if (std::ranges::find(choices, *text) == choices.end()) {
    problem_ = sprint("{} must be {}, not {}", key, join(choices, " or "), cited(*text));
  }
  return *text;
}

std::string Parameters::problem() const {
  for (const auto& [key, value] : values_) {
    if (std::ranges::find(known_, key) != known_.end()) continue;
    return sprint("there is no parameter {}; it takes {}", cited(key), known_.empty() ? "none" : join(known_, ", "));
  }
  return problem_;
}

std::expected<PolicyPtr, std::string> make_policy(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  std::vector<std::string> names;
  for (const Named& named : policies) {
    names.emplace_back(named.name);
    if (named.name != name) continue;
    Parameters parameters(text.substr(std::min(text.size(), name.size() + 1)));
    PolicyPtr policy = named.make(parameters);
    const std::string problem = parameters.problem();
    if (problem.empty()) return policy;
    return std::unexpected(sprint("policy {}: {}", name, problem));
  }
  return std::unexpected(sprint("there is no policy {}; choose from {}", cited(name), join(names, ", ")));
}

}  // namespace potluck::balancing
