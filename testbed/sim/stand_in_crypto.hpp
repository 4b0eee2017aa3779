#pragma once

#include "overlay/crypto.hpp"
#include "protocol/random.hpp"

namespace potluck::sim {

// Fast, repeatable, and of the same sizes as the real thing. It catches mistakes, and would stop no attacker.
class StandInCrypto final : public Crypto {
 public:
  explicit StandInCrypto(std::uint64_t seed);

  [[nodiscard]] PublicKeys public_keys() const override { return keys_; }
  [[nodiscard]] Hash hash(std::string_view bytes) const override { return digest(bytes); }
  [[nodiscard]] Signature sign(const Hash& signed_digest) const override;
  [[nodiscard]] bool verify(const SigningKey& key, const Hash& signed_digest,
                            const Signature& signature) const override;
  TicketSecret new_secret() override;

  static Hash digest(std::string_view bytes);

 private:
  Random random_;
  PublicKeys keys_;
};

}  // namespace potluck::sim
