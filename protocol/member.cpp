#include "protocol/member.hpp"

#include <algorithm>

#include "protocol/text.hpp"

namespace potluck {

std::string to_string(const Address& address) {
  if (address.host.contains(':')) return sprint("[{}]:{}", address.host, address.port);
  return sprint("{}:{}", address.host, address.port);
}

std::string label_of(const Profile& profile, std::string_view key) {
  const auto label = std::ranges::find(profile.labels, key, &Label::key);
  return label == profile.labels.end() ? "" : label->value;
}

}  // namespace potluck
