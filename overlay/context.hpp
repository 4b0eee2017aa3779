// What every part of the overlay shares, and what it asks of the host.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "overlay/identity.hpp"
#include "overlay/passports.hpp"
#include "protocol/agenda.hpp"
#include "protocol/messages.hpp"
#include "protocol/random.hpp"

namespace potluck {

inline constexpr Duration connect_time_limit = 3s;

// The host answers with LinkOpened or LinkClosed, the latter also if nobody picks up within the time limit.
struct Dial {
  LinkId link{};
  Address address;
};

struct Transmit {
  LinkId link{};
  Bytes message;
  std::size_t kind = 0;  // Which alternative of Message it holds.

  // Other messages may overtake it.
  [[nodiscard]] bool bulk() const { return kind == kind_of<Chunk>; }
};

// What was transmitted before still goes out. The host says no more about the link.
struct Hangup {
  LinkId link{};
  bool twin = false;  // The link showed that a machine that started earlier has this node's key. This one must stop.
};

using LinkEffect = std::variant<Dial, Transmit, Hangup>;

struct Context {
  Agenda agenda;
  Random random;
  Crypto& crypto;
  Passports& passports;
  Identity identity;
  std::vector<LinkEffect>& link_effects;
  std::vector<std::string>& log;

  [[nodiscard]] Instant now() const { return agenda.now(); }
  [[nodiscard]] NodeId self() const { return identity.id(); }

  // Random, so that an answer meant for an earlier life or another node matches nothing.
  RequestId new_request() { return RequestId{random.next() | 1U}; }
};

}  // namespace potluck
