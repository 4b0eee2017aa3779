// What a ledger knows of a task that has no result yet. Most tasks never get a note.
#pragma once

#include <optional>
#include <vector>

#include "protocol/result.hpp"

namespace potluck {

struct Checkpoint {
  std::uint32_t generation = 0;  // One more than that of the checkpoint which it went on from.
  Content content;
};

struct Note {
  Task task{};
  Attempt attempt = first_attempt;  // The latest that was given out, or is about to be.
  RequestId grant{};                // Of a task with effects: the request on which that attempt was let start.
  Attempt forgiven{};               // Setbacks up to this attempt came before a `retry`.
  std::vector<Setback> setbacks;    // In order of attempt.
  std::optional<Checkpoint> checkpoint;

  // Takes in what another note knows. Notes that have absorbed each other are equal, whatever the order.
  // True if this one has changed.
  bool absorb(const Note& other);

  // Those since the last `retry`.
  [[nodiscard]] std::vector<const Setback*> setbacks_by(Setback::Cause cause) const;
};

std::size_t weight_of(const Note& note);

// What keepers send each other.
struct Page {
  std::vector<Result> results;
  std::vector<Note> notes;
};

std::size_t weight_of(const Page& page);

}  // namespace potluck
