// This node's certificates and profile, and the checking of everybody else's.
#pragma once

#include <tuple>
#include <vector>

#include "overlay/crypto.hpp"
#include "protocol/job.hpp"

namespace potluck {

NodeId id_of(const PublicKeys& keys, const Crypto& crypto);

// Of a profile, or of a hint or a peer that goes by one. The greater is the newer.
template <class Versioned>
auto version_of(const Versioned& value) {
  return std::tuple(value.boot, value.revision);
}

// Null unless every signature holds, from a founder through admins down to the profile. The caller
// decides whether that founder is its own.
MemberPtr check_passport(const Passport& passport, const Crypto& crypto);

// Null unless `origin` signed it and it is a sound job of theirs.
JobPtr check_job(const Signed& signed_spec, const Member& origin, const Crypto& crypto);

class Identity {
 public:
  // With an empty chain, founds a pool.
  Identity(const Crypto& crypto, std::vector<Signed> chain, Profile profile);

  [[nodiscard]] const MemberPtr& member() const { return member_; }
  [[nodiscard]] NodeId id() const { return id_; }
  [[nodiscard]] const Profile& profile() const { return member_->profile; }
  [[nodiscard]] bool shares_pool_with(const Member& other) const {
    return other.certificate.pool == member_->certificate.pool;
  }

  // The chain of a new member of this pool.
  [[nodiscard]] std::vector<Signed> certify(const PublicKeys& keys, Role role) const;
  [[nodiscard]] JobPtr sign_job(JobSpec spec) const;

  // False, and no change, if the chain is not sound or not for this node.
  bool adopt(std::vector<Signed> chain);
  void set_addresses(std::vector<Address> addresses);

  // Makes this node's profile newer than another that was signed with its key.
  void outrank(const Profile& other);

 private:
  bool reissue(std::vector<Signed> chain, Profile profile);

  const Crypto& crypto_;
  NodeId id_;
  MemberPtr member_;
};

}  // namespace potluck
