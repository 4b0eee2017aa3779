#include "overlay/sodium.hpp"

#include <sodium.h>

#include "protocol/invariant.hpp"

namespace potluck::sodium {
namespace {

const unsigned char* raw(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }

unsigned char* grow(Bytes& bytes, std::size_t extra) {
  bytes.resize(bytes.size() + extra);
  return reinterpret_cast<unsigned char*>(bytes.data()) + bytes.size() - extra;
}

// Four zero bytes, then the counter, low byte first.
std::array<unsigned char, crypto_aead_chacha20poly1305_ietf_NPUBBYTES> nonce_bytes(std::uint64_t nonce) {
  std::array<unsigned char, crypto_aead_chacha20poly1305_ietf_NPUBBYTES> bytes{};
  for (std::size_t index = 4; index < bytes.size(); ++index, nonce >>= 8U) bytes[index] = nonce & 0xffU;
  return bytes;
}

Key derive(const Key& seed, std::uint64_t number) {
  Key key;
  crypto_kdf_derive_from_key(key.bytes.data(), key.bytes.size(), number, "potluck1", seed.bytes.data());
  return key;
}

}  // namespace

void initialise() { invariant(sodium_init() >= 0); }

std::uint64_t random_number() {
  std::uint64_t number = 0;
  randombytes_buf(&number, sizeof number);
  return number;
}

void wipe(void* memory, std::size_t size) { sodium_memzero(memory, size); }

Key random_key() {
  Key key;
  randombytes_buf(key.bytes.data(), key.bytes.size());
  return key;
}

ExchangePair::ExchangePair(const Key& secret_key) : secret(secret_key) {
  crypto_scalarmult_base(shown.bytes.data(), secret.bytes.data());
}

std::optional<Key> agree(const Key& ours, const ExchangeKey& theirs) {
  Key shared;
  if (crypto_scalarmult(shared.bytes.data(), ours.bytes.data(), theirs.bytes.data()) != 0) return std::nullopt;
  return shared;
}

WideHash wide_hash(std::string_view first, std::string_view second) {
  WideHash digest;
  crypto_generichash_state state;
  crypto_generichash_init(&state, nullptr, 0, digest.bytes.size());
  crypto_generichash_update(&state, raw(first), first.size());
  crypto_generichash_update(&state, raw(second), second.size());
  crypto_generichash_final(&state, digest.bytes.data(), digest.bytes.size());
  return digest;
}

void seal(const Key& key, std::uint64_t nonce, std::string_view associated, std::string_view plain, Bytes& out) {
  crypto_aead_chacha20poly1305_ietf_encrypt(grow(out, plain.size() + tag_bytes), nullptr, raw(plain), plain.size(),
                                            raw(associated), associated.size(), nullptr, nonce_bytes(nonce).data(),
                                            key.bytes.data());
}

bool open(const Key& key, std::uint64_t nonce, std::string_view associated, std::string_view sealed, Bytes& out) {
  if (sealed.size() < tag_bytes) return false;
  const std::size_t before = out.size();
  const int failed = crypto_aead_chacha20poly1305_ietf_decrypt(
      grow(out, sealed.size() - tag_bytes), nullptr, nullptr, raw(sealed), sealed.size(), raw(associated),
      associated.size(), nonce_bytes(nonce).data(), key.bytes.data());
  if (failed != 0) out.resize(before);
  return failed == 0;
}

Hasher::Hasher() : state_(std::make_unique<crypto_generichash_state>()) {
  crypto_generichash_init(state_.get(), nullptr, 0, sizeof(Hash));
}
Hasher::Hasher(Hasher&& other) noexcept = default;
Hasher::~Hasher() = default;

void Hasher::add(std::string_view bytes) { crypto_generichash_update(state_.get(), raw(bytes), bytes.size()); }

Hash Hasher::finish() {
  Hash digest;
  crypto_generichash_final(state_.get(), digest.bytes.data(), digest.bytes.size());
  return digest;
}

Hash hash(std::string_view bytes) {
  Hash digest;
  crypto_generichash(digest.bytes.data(), digest.bytes.size(), raw(bytes), bytes.size(), nullptr, 0);
  return digest;
}

std::string base64(std::string_view bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), raw(bytes), bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

Keys::Keys(const Key& seed) : exchange_(derive(seed, 1)) {
  crypto_sign_seed_keypair(signing_key_.bytes.data(), signing_secret_.bytes.data(), derive(seed, 2).bytes.data());
}

Signature Keys::sign(const Hash& digest) const {
  Signature signature;
  crypto_sign_detached(signature.bytes.data(), nullptr, digest.bytes.data(), digest.bytes.size(),
                       signing_secret_.bytes.data());
  return signature;
}

bool Keys::verify(const SigningKey& key, const Hash& digest, const Signature& signature) const {
  return crypto_sign_verify_detached(signature.bytes.data(), digest.bytes.data(), digest.bytes.size(),
                                     key.bytes.data()) == 0;
}

TicketSecret Keys::new_secret() {
  TicketSecret secret;
  randombytes_buf(secret.bytes.data(), secret.bytes.size());
  return secret;
}

}  // namespace potluck::sodium
