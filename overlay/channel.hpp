// Messages over a byte stream: the handshake, then encrypted records. Knows nothing of sockets.
//
// Every Noise message goes behind a two-byte length. After the handshake, a record's plain text is
// one byte, 1 if the record ends a message and otherwise 0, and then the message's next piece.
#pragma once

#include <variant>

#include "overlay/noise.hpp"

namespace potluck {

class Channel {
 public:
  struct NeedMore {};
  struct Opened {
    ExchangeKey remote;
    Bytes greeting;
  };
  struct Piece {};  // Part of a long message: the peer is alive.
  struct Whole {
    Bytes message;
  };
  struct Broken {
    std::string reason;
  };
  using Step = std::variant<NeedMore, Opened, Piece, Whole, Broken>;

  // An initiator appends its first message to `wire`.
  Channel(noise::Side side, const sodium::ExchangePair& keys, const sodium::Key& ephemeral_secret, Bytes greeting,
          Bytes& wire);

  // Takes at most one record off the front of `received`, and appends any reply to `wire`.
  Step receive(std::string_view& received, std::size_t message_limit, Bytes& wire);

  // Once opened.
  void send(std::string_view message, Bytes& wire);

  // What a message takes on the wire, and what the caller and the callee send in the handshake.
  static std::size_t wire_size(std::size_t message_size);
  static std::pair<std::size_t, std::size_t> handshake_sizes(std::size_t caller_greeting, std::size_t callee_greeting);

  // Of the record at the front of `wire`, with its length, once all of it is there.
  static std::optional<std::size_t> first_record_size(std::string_view wire);
  static constexpr std::size_t longest_record = 2 + noise::max_message_bytes;

 private:
  Step continue_handshake(std::string_view record, Bytes& wire);
  Step continue_message(std::string_view record, std::size_t message_limit);

  noise::Handshake handshake_;
  Bytes greeting_;
  noise::Transport transport_;
  Bytes partial_;
  bool heard_anything_ = false;
};

}  // namespace potluck
