#include "overlay/noise.hpp"

#include <algorithm>

#include "protocol/invariant.hpp"

namespace potluck::noise {
namespace {

using sodium::WideHash;

constexpr std::string_view protocol_name = "Noise_XX_25519_ChaChaPoly_BLAKE2b";
constexpr std::size_t key_bytes = sizeof(ExchangeKey);

// Noise asks for HMAC, not for BLAKE2b's own keyed mode.
WideHash hmac(const WideHash& key, std::string_view data) {
  const auto padded = [&key](std::uint8_t pad) {
    sodium::Secret<128> block(key.view());
    for (std::uint8_t& byte : block.bytes) byte ^= pad;
    return block;
  };
  return sodium::wide_hash(padded(0x5c).view(), sodium::wide_hash(padded(0x36).view(), data).view());
}

std::pair<WideHash, WideHash> hkdf(const WideHash& chaining_key, std::string_view input) {
  const WideHash key = hmac(chaining_key, input);
  const WideHash first = hmac(key, "\x01");
  sodium::Secret<65> second_input(first.view());
  second_input.bytes.back() = 2;
  return {first, hmac(key, second_input.view())};
}

CipherState cipher_from(const WideHash& output) { return CipherState(sodium::Key(output.view())); }

ExchangeKey key_from(std::string_view bytes) {
  ExchangeKey key;
  std::ranges::copy(bytes.substr(0, key_bytes), key.bytes.begin());
  return key;
}

}  // namespace

void CipherState::encrypt(std::string_view associated, std::string_view plain, Bytes& out) {
  if (key_) {
    sodium::seal(*key_, nonce_++, associated, plain, out);
  } else {
    out += plain;
  }
}

bool CipherState::decrypt(std::string_view associated, std::string_view sealed, Bytes& out) {
  if (key_) return sodium::open(*key_, nonce_++, associated, sealed, out);
  out += sealed;
  return true;
}

Handshake::Handshake(Side side, std::string_view prologue, const sodium::ExchangePair& static_pair,
                     const sodium::Key& ephemeral_secret)
    : side_(side),
      static_(static_pair),
      ephemeral_(ephemeral_secret),
      chaining_key_(protocol_name),
      hash_(protocol_name) {
  mix_hash(prologue);
}

void Handshake::mix_hash(std::string_view data) { hash_ = sodium::wide_hash(hash_.view(), data); }

bool Handshake::mix_agreement(const sodium::ExchangePair& ours, const ExchangeKey& theirs) {
  const auto shared = sodium::agree(ours.secret, theirs);
  if (!shared) return false;
  const auto [chaining_key, key] = hkdf(chaining_key_, shared->view());
  chaining_key_ = chaining_key;
  cipher_ = cipher_from(key);
  return true;
}

void Handshake::encrypt_and_hash(std::string_view plain, Bytes& out) {
  const std::size_t start = out.size();
  cipher_.encrypt(hash_.view(), plain, out);
  mix_hash(std::string_view(out).substr(start));
}

std::optional<Bytes> Handshake::decrypt_and_hash(std::string_view sealed) {
  Bytes plain;
  if (!cipher_.decrypt(hash_.view(), sealed, plain)) return std::nullopt;
  mix_hash(sealed);
  return plain;
}

std::optional<Bytes> Handshake::write(std::string_view payload) {
  invariant(my_turn());
  Bytes message;
  if (step_ < 2) {
    message = ephemeral_.shown.view();
    mix_hash(message);
  }
  if (step_ == 1 && !mix_agreement(ephemeral_, remote_ephemeral_)) return std::nullopt;
  if (step_ > 0) {
    encrypt_and_hash(static_.shown.view(), message);
    if (!mix_agreement(static_, remote_ephemeral_)) return std::nullopt;
  }
  encrypt_and_hash(payload, message);
  ++step_;
  return message;
}

std::optional<Bytes> Handshake::read(std::string_view message) {
  invariant(!finished() && !my_turn());
  if (step_ < 2) {
    if (message.size() < key_bytes) return std::nullopt;
    remote_ephemeral_ = key_from(message);
    mix_hash(remote_ephemeral_.view());
    message.remove_prefix(key_bytes);
  }
  if (step_ == 1 && !mix_agreement(ephemeral_, remote_ephemeral_)) return std::nullopt;
  if (step_ > 0) {
    constexpr std::size_t sealed_key_bytes = key_bytes + sodium::tag_bytes;
    if (message.size() < sealed_key_bytes) return std::nullopt;
    const auto key = decrypt_and_hash(message.substr(0, sealed_key_bytes));
    if (!key) return std::nullopt;
    remote_static_ = key_from(*key);
    message.remove_prefix(sealed_key_bytes);
    if (!mix_agreement(ephemeral_, remote_static_)) return std::nullopt;
  }
  ++step_;
  return decrypt_and_hash(message);
}

Transport Handshake::split() const {
  invariant(finished());
  const auto [first, second] = hkdf(chaining_key_, "");
  if (side_ == Side::initiator) return {cipher_from(first), cipher_from(second)};
  return {cipher_from(second), cipher_from(first)};
}

}  // namespace potluck::noise
