#include "overlay/passports.hpp"

#include <cstring>

#include "overlay/identity.hpp"

namespace potluck {

MemberPtr Passports::check(const Passport& passport, const Crypto& crypto) {
  std::uint64_t key = 0;
  std::memcpy(&key, passport.profile.signature.bytes.data(), sizeof key);
  if (const auto* entry = checked_.find(key)) {
    if (MemberPtr known = entry->lock(); known && known->passport == passport) return known;
  }
  MemberPtr member = check_passport(passport, crypto);
  if (!member) return nullptr;
  if (checked_.size() >= sweep_at_) {
    checked_.erase_values([](const std::weak_ptr<const Member>& entry) { return entry.expired(); });
    sweep_at_ = (2 * checked_.size()) + 64;
  }
  checked_[key] = member;
  return member;
}

}  // namespace potluck
