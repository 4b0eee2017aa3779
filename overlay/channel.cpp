#include "overlay/channel.hpp"

#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr std::string_view prologue = "potluck";
constexpr std::size_t length_bytes = 2;
constexpr std::size_t piece_bytes = noise::max_message_bytes - sodium::tag_bytes - 1;

void append_length(std::size_t length, Bytes& wire) {
  wire += static_cast<char>(length >> 8U);
  wire += static_cast<char>(length & 0xffU);
}

std::size_t read_length(std::string_view wire) {
  return (std::size_t{static_cast<std::uint8_t>(wire[0])} << 8U) | static_cast<std::uint8_t>(wire[1]);
}

bool append_handshake(const std::optional<Bytes>& message, Bytes& wire) {
  if (!message || message->size() > noise::max_message_bytes) return false;
  append_length(message->size(), wire);
  wire += *message;
  return true;
}

}  // namespace

Channel::Channel(noise::Side side, const sodium::ExchangePair& keys, const sodium::Key& ephemeral_secret,
                 Bytes greeting, Bytes& wire)
    : handshake_(side, prologue, keys, ephemeral_secret), greeting_(std::move(greeting)) {
  if (side == noise::Side::initiator) {
    append_handshake(handshake_.write(""), wire);
    heard_anything_ = true;
  }
}

Channel::Step Channel::receive(std::string_view& received, std::size_t message_limit, Bytes& wire) {
  if (received.size() < length_bytes) return NeedMore{};
  const std::size_t length = read_length(received);
  // A caller's first message is one key, so another protocol gives itself away at once.
  if (!heard_anything_ && length != sizeof(ExchangeKey)) return Broken{"it does not speak potluck's protocol"};
  if (received.size() < length_bytes + length) return NeedMore{};
  heard_anything_ = true;
  const std::string_view record = received.substr(length_bytes, length);
  received.remove_prefix(length_bytes + length);
  return handshake_.finished() ? continue_message(record, message_limit) : continue_handshake(record, wire);
}

Channel::Step Channel::continue_handshake(std::string_view record, Bytes& wire) {
  std::optional<Bytes> payload = handshake_.read(record);
  if (!payload || (handshake_.my_turn() && !append_handshake(handshake_.write(std::exchange(greeting_, {})), wire))) {
    return Broken{"the handshake failed"};
  }
  if (!handshake_.finished()) return NeedMore{};
  transport_ = handshake_.split();
  return Opened{handshake_.remote_static(), std::move(*payload)};
}

Channel::Step Channel::continue_message(std::string_view record, std::size_t message_limit) {
  Bytes plain;
  if (!transport_.receiving.decrypt("", record, plain) || plain.empty()) return Broken{"a record was damaged"};
  partial_.append(plain, 1);
  if (partial_.size() > message_limit) return Broken{sprint("it sent a message of over {} bytes", message_limit)};
  if (plain.front() == 0) return Piece{};
  return Whole{std::exchange(partial_, {})};
}

std::optional<std::size_t> Channel::first_record_size(std::string_view wire) {
  if (wire.size() < length_bytes || wire.size() < length_bytes + read_length(wire)) return std::nullopt;
  return length_bytes + read_length(wire);
}

std::size_t Channel::wire_size(std::size_t message_size) {
  const std::size_t records = std::max<std::size_t>((message_size + piece_bytes - 1) / piece_bytes, 1);
  return message_size + (records * (length_bytes + 1 + sodium::tag_bytes));
}

std::pair<std::size_t, std::size_t> Channel::handshake_sizes(std::size_t caller_greeting, std::size_t callee_greeting) {
  // Each side sends two keys, and seals one of them and its greeting. The caller does so in two messages.
  constexpr std::size_t each = (2 * sizeof(ExchangeKey)) + (2 * sodium::tag_bytes) + length_bytes;
  return {each + length_bytes + caller_greeting, each + callee_greeting};
}

void Channel::send(std::string_view message, Bytes& wire) {
  Bytes plain;
  for (bool last = false; !last;) {
    const std::string_view piece = message.substr(0, piece_bytes);
    message.remove_prefix(piece.size());
    last = message.empty();
    plain.assign(1, last ? 1 : 0).append(piece);
    append_length(plain.size() + sodium::tag_bytes, wire);
    transport_.sending.encrypt("", plain, wire);
  }
}

}  // namespace potluck
