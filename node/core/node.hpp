// One node of a pool, as pure logic: events in, effects out. The Linux host and the simulated host
// drive this same class.
#pragma once

#include <memory>
#include <optional>

#include "balancing/policy.hpp"
#include "node/core/events.hpp"
#include "protocol/limits.hpp"

namespace potluck {

struct NodeSetup {
  Profile profile;  // The node fills in the boot number, the revision and the release.
  std::unique_ptr<balancing::Policy> policy;
  std::uint64_t seed = 0;
  Recovered recovered;
  std::uint32_t keepers = limits::keepers;  // Of each job that is submitted here.
};

// A host passes in all the events that it has, calls `settle`, carries out the effects, and sets its
// timer to `next_wake`.
class Node {
 public:
  Node(Now now, Crypto& crypto, Passports& passports, NodeSetup setup);
  ~Node();

  void handle(Now now, Event&& event);

  // One balancing pass, one report per job and one write, however many events came before.
  void settle(Now now);

  // Gives them in exchange for the last ones, whose memory it uses again.
  void take_effects(Effects& effects);
  [[nodiscard]] std::optional<Instant> next_wake() const;

  [[nodiscard]] const Member& self() const;
  [[nodiscard]] bool idle() const;

  // For the host's side of links: a number for one that it accepts, the handshake's payload, and the
  // longest message to take from it.
  [[nodiscard]] LinkId accept_link();
  [[nodiscard]] Bytes greeting() const;
  [[nodiscard]] std::size_t message_limit(LinkId link) const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace potluck
