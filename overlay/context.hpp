// What every part of the overlay shares, and what it asks of the host.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "overlay/identity.hpp"
#include "protocol/agenda.hpp"
#include "protocol/random.hpp"

namespace potluck {

// The host answers with LinkOpened or, within its own time limit, LinkClosed.
struct Dial {
  LinkId link{};
  Address address;
};

struct Transmit {
  LinkId link{};
  Bytes message;
  bool bulk = false;  // Other messages may overtake it.
};

// What was transmitted before still goes out. The host says no more about the link.
struct Hangup {
  LinkId link{};
};

using LinkEffect = std::variant<Dial, Transmit, Hangup>;

struct Context {
  Agenda agenda;
  Random random;
  Crypto& crypto;
  Identity identity;
  std::vector<LinkEffect>& link_effects;
  std::vector<std::string>& log;

  [[nodiscard]] Instant now() const { return agenda.now(); }
  [[nodiscard]] NodeId self() const { return identity.id(); }

  // Random, so that an answer meant for an earlier life or another node matches nothing.
  RequestId new_request() { return RequestId{random.next() | 1U}; }
};

}  // namespace potluck
