// Who a node is, what it offers, and how busy it is.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "protocol/ids.hpp"
#include "protocol/time.hpp"

namespace potluck {

// An encoded value with a signature over exactly those bytes, so that a node can pass on fields
// that it does not understand.
struct Signed {
  Bytes body;
  Signature signature;
  friend bool operator==(const Signed&, const Signed&) = default;
};

enum class Role : std::uint8_t { member, admin };
constexpr Role last_of(Role /*kind*/) { return Role::admin; }
constexpr std::string_view to_string(Role role) { return role == Role::admin ? "admin" : "member"; }

struct PublicKeys {
  SigningKey signing;
  ExchangeKey exchange;
};

struct Certificate {
  PublicKeys keys;
  Role role{};
  NodeId pool;  // The founder.
};

struct Address {
  std::string host;
  std::uint16_t port = 0;
  friend bool operator==(const Address&, const Address&) = default;
};

struct Label {
  std::string key;
  std::string value;
  friend bool operator==(const Label&, const Label&) = default;
};

struct Profile {
  std::uint64_t boot = 0;      // Rises at every start, and outranks rumours of an earlier life.
  std::uint32_t revision = 0;  // Rises with every change within one life.
  std::string name;
  std::string cluster;
  std::string release;
  std::vector<Address> addresses;  // None if the node can only dial out.
  std::vector<Label> labels;
  std::uint32_t slots = 0;
  bool takes_guests = false;    // Whether it runs jobs that were submitted elsewhere.
  bool allows_network = false;  // Whether those may use its network.
  bool keeps = false;           // Whether it keeps their ledgers.
};

// What a node shows to prove itself: certificates from the founder's down to its own, and its profile.
struct Passport {
  std::vector<Signed> chain;
  Signed profile;
  friend bool operator==(const Passport&, const Passport&) = default;
};

// A passport whose signatures have been checked.
struct Member {
  NodeId id;
  Certificate certificate;
  Profile profile;
  Passport passport;
};
using MemberPtr = std::shared_ptr<const Member>;

struct Load {
  std::uint32_t running = 0;   // Slots in use.
  std::uint32_t spare = 0;     // Slots that nothing here will fill.
  std::uint32_t surplus = 0;   // Waiting tasks that no slot here can take now.
  std::uint32_t promised = 0;  // Places in the queue that are held for reserved tasks.
  std::uint32_t leading = 0;   // Unfinished jobs whose ledger it keeps.
  friend bool operator==(const Load&, const Load&) = default;
};

// The length of a node's queue as the load-sharing papers count it, running tasks included.
inline std::uint64_t tasks_present(const Member& node, const Load& load) {
  const std::uint64_t slots = node.profile.slots;
  return load.spare > 0 ? slots - std::min<std::uint64_t>(load.spare, slots) : slots + load.surplus + load.promised;
}

// What gossip says of a node. Unsigned: a wrong hint costs one refused request.
struct Hint {
  NodeId node;
  std::uint64_t boot = 0;
  std::uint32_t revision = 0;
  std::uint64_t load_number = 0;
  Load load;
  Duration age{};
};

// An entry in the view.
struct Peer {
  NodeId id;
  MemberPtr member;
  std::uint64_t boot = 0;  // The profile's, at hand for gossip.
  std::uint32_t revision = 0;
  Load load;
  std::uint64_t load_number = 0;  // Rises whenever the peer's load changes.
  Instant heard_at{};
  std::optional<Duration> round_trip;  // The shortest seen.
  bool near = true;
  bool neighbour = false;
};

std::string to_string(const Address& address);
std::string label_of(const Profile& profile, std::string_view key);

}  // namespace potluck
