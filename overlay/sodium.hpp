// The one module that calls libsodium. Hosts use it; the rest of the pure code sees only `Crypto`.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "overlay/crypto.hpp"

struct crypto_generichash_blake2b_state;

namespace potluck::sodium {

// Call once, before anything else here.
void initialise();

std::uint64_t random_number();
void wipe(void* memory, std::size_t size);

// Key material, wiped when it goes.
template <std::size_t Size>
struct Secret {
  std::array<std::uint8_t, Size> bytes{};

  Secret() = default;
  explicit Secret(std::string_view source) { source.copy(reinterpret_cast<char*>(bytes.data()), Size); }
  Secret(const Secret&) = default;
  Secret& operator=(const Secret&) = default;
  ~Secret() { wipe(bytes.data(), Size); }
  [[nodiscard]] std::string_view view() const { return {reinterpret_cast<const char*>(bytes.data()), Size}; }
};

using Key = Secret<32>;
using WideHash = Secret<64>;

Key random_key();

struct ExchangePair {
  explicit ExchangePair(const Key& secret_key);
  Key secret;
  ExchangeKey shown;
};

// X25519. Nothing if `theirs` is a point that would give a guessable secret.
std::optional<Key> agree(const Key& ours, const ExchangeKey& theirs);

// BLAKE2b-512 of the two parts, one after the other.
WideHash wide_hash(std::string_view first, std::string_view second);

// ChaCha20-Poly1305 with Noise's nonce. Both append to `out`; `open` leaves it as it was on failure.
inline constexpr std::size_t tag_bytes = 16;
void seal(const Key& key, std::uint64_t nonce, std::string_view associated, std::string_view plain, Bytes& out);
bool open(const Key& key, std::uint64_t nonce, std::string_view associated, std::string_view sealed, Bytes& out);

// BLAKE2b-256, fed piece by piece.
class Hasher {
 public:
  Hasher();
  Hasher(Hasher&& other) noexcept;
  ~Hasher();
  void add(std::string_view bytes);
  Hash finish();

 private:
  std::unique_ptr<crypto_generichash_blake2b_state> state_;
};

Hash hash(std::string_view bytes);
std::string base64(std::string_view bytes);

// A node's two key pairs, both derived from one stored seed.
class Keys final : public Crypto {
 public:
  explicit Keys(const Key& seed);

  [[nodiscard]] const ExchangePair& exchange() const { return exchange_; }
  [[nodiscard]] PublicKeys public_keys() const override { return {signing_key_, exchange_.shown}; }
  [[nodiscard]] Hash hash(std::string_view bytes) const override { return sodium::hash(bytes); }
  [[nodiscard]] Signature sign(const Hash& digest) const override;
  [[nodiscard]] bool verify(const SigningKey& key, const Hash& digest, const Signature& signature) const override;
  TicketSecret new_secret() override;

 private:
  ExchangePair exchange_;
  Secret<64> signing_secret_;
  SigningKey signing_key_;
};

}  // namespace potluck::sodium
