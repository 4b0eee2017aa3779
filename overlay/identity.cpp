#include "overlay/identity.hpp"

#include "protocol/codec.hpp"
#include "protocol/invariant.hpp"
#include "protocol/limits.hpp"

namespace potluck {
namespace {

// Part of what is signed, so that a signature made for one purpose serves no other.
constexpr std::string_view for_certificates = "potluck certificate";
constexpr std::string_view for_profiles = "potluck profile";
constexpr std::string_view for_jobs = "potluck job";

Hash digest_of(std::string_view purpose, std::string_view body, const Crypto& crypto) {
  return crypto.hash(Bytes(purpose).append(crypto.hash(body).view()));
}

template <class Value>
Signed sign(std::string_view purpose, const Value& value, const Crypto& crypto) {
  Signed result{.body = encode(value)};
  result.signature = crypto.sign(digest_of(purpose, result.body, crypto));
  return result;
}

bool signed_by(const Certificate& signer, std::string_view purpose, const Signed& value, const Crypto& crypto) {
  return crypto.verify(signer.keys.signing, digest_of(purpose, value.body, crypto), value.signature);
}

std::optional<Certificate> check_chain(const std::vector<Signed>& chain, const Crypto& crypto) {
  if (chain.size() > limits::certificate_chain) return std::nullopt;
  std::optional<Certificate> previous;
  for (const Signed& link : chain) {
    const auto certificate = decode<Certificate>(link.body);
    if (!certificate) return std::nullopt;
    const Certificate& issuer = previous ? *previous : *certificate;
    const NodeId pool = previous ? previous->pool : id_of(certificate->keys, crypto);
    if (issuer.role != Role::admin || certificate->pool != pool || !signed_by(issuer, for_certificates, link, crypto)) {
      return std::nullopt;
    }
    previous = certificate;
  }
  return previous;
}

bool is_within_limits(const Profile& profile) {
  return profile.name.size() <= limits::name_bytes && profile.addresses.size() <= limits::addresses &&
         profile.labels.size() <= limits::labels && profile.slots <= limits::slots;
}

JobPtr make_job(JobSpec spec, Signed signed_spec) {
  const std::uint32_t tasks = task_count(spec);
  return std::make_shared<const Job>(Job{std::move(spec), std::move(signed_spec), tasks});
}

}  // namespace

NodeId id_of(const PublicKeys& keys, const Crypto& crypto) {
  const Hash hash = crypto.hash(Bytes(keys.signing.view()).append(keys.exchange.view()));
  NodeId id;
  for (std::size_t index = 0; index < sizeof id.high; ++index) {
    id.high = (id.high << 8U) | hash.bytes[index];
    id.low = (id.low << 8U) | hash.bytes[sizeof id.high + index];
  }
  return id;
}

MemberPtr check_passport(const Passport& passport, const Crypto& crypto) {
  const auto certificate = check_chain(passport.chain, crypto);
  if (!certificate || !signed_by(*certificate, for_profiles, passport.profile, crypto)) return nullptr;
  auto profile = decode<Profile>(passport.profile.body);
  if (!profile || !is_within_limits(*profile)) return nullptr;
  return std::make_shared<const Member>(
      Member{id_of(certificate->keys, crypto), *certificate, std::move(*profile), passport});
}

JobPtr check_job(const Signed& signed_spec, const Member& origin, const Crypto& crypto) {
  if (!signed_by(origin.certificate, for_jobs, signed_spec, crypto)) return nullptr;
  auto spec = decode<JobSpec>(signed_spec.body);
  if (!spec || spec->origin != origin.id || find_flaw(*spec)) return nullptr;
  return make_job(std::move(*spec), signed_spec);
}

Identity::Identity(const Crypto& crypto, std::vector<Signed> chain, Profile profile)
    : crypto_(crypto), id_(id_of(crypto.public_keys(), crypto)) {
  if (chain.empty()) {
    const PublicKeys keys = crypto.public_keys();
    chain.push_back(sign(for_certificates, Certificate{keys, Role::admin, id_of(keys, crypto)}, crypto));
  }
  if (!reissue(std::move(chain), std::move(profile))) {
    throw std::runtime_error("the node's key does not match its stored certificate; restore the key or use a new home");
  }
}

std::vector<Signed> Identity::certify(const PublicKeys& keys, Role role) const {
  std::vector<Signed> chain = member_->passport.chain;
  chain.push_back(sign(for_certificates, Certificate{keys, role, member_->certificate.pool}, crypto_));
  return chain;
}

JobPtr Identity::sign_job(JobSpec spec) const {
  spec.origin = id();
  Signed signed_spec = sign(for_jobs, spec, crypto_);
  return make_job(std::move(spec), std::move(signed_spec));
}

bool Identity::adopt(std::vector<Signed> chain) { return reissue(std::move(chain), profile()); }

void Identity::set_addresses(std::vector<Address> addresses) {
  Profile changed = profile();
  changed.addresses = std::move(addresses);
  invariant(reissue(member_->passport.chain, std::move(changed)));
}

void Identity::outrank(const Profile& other) {
  Profile changed = profile();
  std::tie(changed.boot, changed.revision) = std::max(version_of(changed), version_of(other));
  invariant(reissue(member_->passport.chain, std::move(changed)));
}

bool Identity::reissue(std::vector<Signed> chain, Profile profile) {
  ++profile.revision;
  MemberPtr member = check_passport({std::move(chain), sign(for_profiles, profile, crypto_)}, crypto_);
  if (!member || member->id != id_) return false;
  member_ = std::move(member);
  return true;
}

}  // namespace potluck
