#pragma once

#include <string_view>

#include "protocol/member.hpp"

namespace potluck {

// The cryptography that a host lends to its node. The secret keys never enter pure code.
class Crypto {
 public:
  virtual ~Crypto() = default;

  [[nodiscard]] virtual PublicKeys public_keys() const = 0;
  [[nodiscard]] virtual Hash hash(std::string_view bytes) const = 0;
  [[nodiscard]] virtual Signature sign(const Hash& digest) const = 0;
  [[nodiscard]] virtual bool verify(const SigningKey& key, const Hash& digest, const Signature& signature) const = 0;
  virtual TicketSecret new_secret() = 0;
};

}  // namespace potluck
