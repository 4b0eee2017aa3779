// Who keeps a job, and what has been decided about it as a whole. Only its lead changes this.
#pragma once

#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

#include "protocol/limits.hpp"
#include "protocol/member.hpp"

namespace potluck {

enum class Halt : std::uint8_t { none, too_many_failures, cancelled };
constexpr Halt last_of(Halt /*kind*/) { return Halt::cancelled; }

struct Seat {
  NodeId node;
  std::string name;
};

// Tells one standing from the next.
struct Version {
  std::uint32_t retried = 0;
  std::uint64_t term = 0;  // Rises when another keeper leads. 0: nothing is known of the job.
  std::uint32_t revision = 0;
  friend bool operator==(const Version&, const Version&) = default;
};

struct Standing {
  JobId job{};
  NodeId origin;
  Version version;
  std::vector<Seat> keepers;    // The lead first.
  std::vector<NodeId> formers;  // Were replaced, and may still have a copy. The latest last.
  Halt halt{};
  bool over = false;
  WallTime finished{};
  bool origin_has_all =
      false;  // Of a removed job: every node with a copy has heard. Until then keepers stand in for each other.
  bool removed = false;

  [[nodiscard]] NodeId lead() const { return keepers.empty() ? NodeId{} : keepers.front().node; }
  [[nodiscard]] bool seats(NodeId node) const { return std::ranges::find(keepers, node, &Seat::node) != keepers.end(); }
  [[nodiscard]] bool lists(NodeId node) const {
    return seats(node) || std::ranges::find(formers, node) != formers.end();
  }
  [[nodiscard]] bool is_sound() const {
    return (!removed || halt != Halt::none) && (halt == Halt::none || over) && version.term < UINT64_MAX / 2 &&
           keepers.size() <= limits::keepers && formers.size() <= limits::former_keepers;
  }

  // Decides between two ledgers.
  [[nodiscard]] auto rank() const { return std::tuple(removed, version.retried, over, version.term, lead()); }

  // Decides between two rumours. That a job was complete counts for nothing here: if every ledger that was
  // complete is lost, a later lead has to run some of it again.
  [[nodiscard]] auto recency() const {
    return std::tuple(removed, version.retried, halt != Halt::none, version.term, lead(), version.revision);
  }
};

// What a node has to do with a job's ledger.
enum class Part : std::uint8_t {
  unsaid,  // It only passes on what it has heard.
  none,
  rests,
  seeks,
  follows,
  leads,
};
constexpr Part last_of(Part /*kind*/) { return Part::leads; }
constexpr bool has_ledger(Part part) { return part >= Part::rests; }

struct Roster {
  Standing standing;
  std::vector<Passport> passports;  // Of the keepers, in order, as far as the sender knows them.
  Part part{};                      // The sender's.
};
using RosterPtr = std::shared_ptr<const Roster>;

}  // namespace potluck
