#include "testbed/sim/stand_in_crypto.hpp"

#include "testbed/model/digest.hpp"

namespace potluck::sim {
namespace {

template <class Filled>
Filled drawn_from(Random& random) {
  Filled filled;
  std::uint64_t bits = 0;
  for (std::size_t index = 0; index < filled.bytes.size(); ++index, bits >>= 8U) {
    if (index % sizeof bits == 0) bits = random.next();
    filled.bytes[index] = bits & 0xffU;
  }
  return filled;
}

template <class Filled>
Filled digest_of(std::string_view bytes) {
  Random random(testbed::Digest().add(bytes).value());
  return drawn_from<Filled>(random);
}

Signature signature_of(const SigningKey& key, const Hash& digest) {
  return digest_of<Signature>(Bytes(key.view()).append(digest.view()));
}

}  // namespace

StandInCrypto::StandInCrypto(std::uint64_t seed)
    : random_(seed), keys_{drawn_from<SigningKey>(random_), drawn_from<ExchangeKey>(random_)} {}

Hash StandInCrypto::digest(std::string_view bytes) { return digest_of<Hash>(bytes); }
Signature StandInCrypto::sign(const Hash& signed_digest) const { return signature_of(keys_.signing, signed_digest); }

bool StandInCrypto::verify(const SigningKey& key, const Hash& signed_digest, const Signature& signature) const {
  return signature == signature_of(key, signed_digest);
}

TicketSecret StandInCrypto::new_secret() { return drawn_from<TicketSecret>(random_); }

}  // namespace potluck::sim
