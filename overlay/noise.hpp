// Noise_XX_25519_ChaChaPoly_BLAKE2b, in the terms of the Noise specification:
//   -> e
//   <- e, ee, s, es
//   -> s, se
// After any failure the handshake, or the cipher, is not to be used again.
#pragma once

#include <optional>
#include <string_view>

#include "overlay/sodium.hpp"

namespace potluck::noise {

inline constexpr std::size_t max_message_bytes = 65535;

class CipherState {
 public:
  CipherState() = default;
  explicit CipherState(const sodium::Key& key) : key_(key) {}

  // Both append to `out`, and pass the bytes through until there is a key.
  void encrypt(std::string_view associated, std::string_view plain, Bytes& out);
  [[nodiscard]] bool decrypt(std::string_view associated, std::string_view sealed, Bytes& out);

 private:
  std::optional<sodium::Key> key_;
  std::uint64_t nonce_ = 0;
};

struct Transport {
  CipherState sending;
  CipherState receiving;
};

enum class Side : std::uint8_t { initiator, responder };

class Handshake {
 public:
  Handshake(Side side, std::string_view prologue, const sodium::ExchangePair& static_pair,
            const sodium::Key& ephemeral_secret);

  [[nodiscard]] bool finished() const { return step_ == 3; }
  [[nodiscard]] bool my_turn() const { return !finished() && (step_ == 1) == (side_ == Side::responder); }

  // The first message's payload is not encrypted.
  std::optional<Bytes> write(std::string_view payload);
  std::optional<Bytes> read(std::string_view message);

  // Once finished.
  [[nodiscard]] const ExchangeKey& remote_static() const { return remote_static_; }
  [[nodiscard]] std::string_view handshake_hash() const { return hash_.view(); }
  [[nodiscard]] Transport split() const;

 private:
  void mix_hash(std::string_view data);
  [[nodiscard]] bool mix_agreement(const sodium::ExchangePair& ours, const ExchangeKey& theirs);
  void encrypt_and_hash(std::string_view plain, Bytes& out);
  std::optional<Bytes> decrypt_and_hash(std::string_view sealed);

  Side side_;
  int step_ = 0;
  sodium::ExchangePair static_;
  sodium::ExchangePair ephemeral_;
  ExchangeKey remote_static_;
  ExchangeKey remote_ephemeral_;
  sodium::WideHash chaining_key_;
  sodium::WideHash hash_;
  CipherState cipher_;
};

}  // namespace potluck::noise
