// Remembers which passports have been checked, for as long as anybody holds the member that came of it. The
// host owns it, so all the nodes of a simulation can share one, and with it one copy of each member.
#pragma once

#include "overlay/crypto.hpp"
#include "protocol/lookup.hpp"

namespace potluck {

class Passports {
 public:
  // As `check_passport`.
  MemberPtr check(const Passport& passport, const Crypto& crypto);

 private:
  Lookup<std::uint64_t, std::weak_ptr<const Member>> checked_;  // By the start of the profile's signature.
  std::size_t sweep_at_ = 64;
};

}  // namespace potluck
