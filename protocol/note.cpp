#include "protocol/note.hpp"

#include <algorithm>
#include <tuple>

#include "protocol/limits.hpp"

namespace potluck {
namespace {

auto place_in_history(const Setback& setback) { return std::tie(setback.attempt, setback.node); }

auto certainty_of(const Setback& setback) {
  return std::tie(setback.cause, setback.when, setback.boot, setback.detail, setback.node_name);
}

auto age_of(const Checkpoint& checkpoint) {
  return std::tie(checkpoint.generation, checkpoint.content.hash, checkpoint.content.bytes);
}

bool add_setback(std::vector<Setback>& setbacks, const Setback& setback) {
  const auto place = std::ranges::lower_bound(setbacks, place_in_history(setback), {}, place_in_history);
  if (place != setbacks.end() && place_in_history(*place) == place_in_history(setback)) {
    if (certainty_of(setback) <= certainty_of(*place)) return false;
    *place = setback;
    return true;
  }
  const bool full = setbacks.size() == limits::setbacks;
  if (full && place == setbacks.begin()) return false;
  setbacks.insert(place, setback);
  if (full) setbacks.erase(setbacks.begin());
  return true;
}

}  // namespace

bool Note::absorb(const Note& other) {
  bool changed = std::tie(other.attempt, other.grant) > std::tie(attempt, grant);
  if (changed) std::tie(attempt, grant) = std::tie(other.attempt, other.grant);
  if (other.forgiven > forgiven) {
    forgiven = other.forgiven;
    changed = true;
  }
  if (other.checkpoint && (!checkpoint || age_of(*other.checkpoint) > age_of(*checkpoint))) {
    checkpoint = other.checkpoint;
    changed = true;
  }
  for (const Setback& setback : other.setbacks) changed = add_setback(setbacks, setback) || changed;
  return changed;
}

std::vector<const Setback*> Note::setbacks_by(Setback::Cause cause) const {
  std::vector<const Setback*> found;
  for (const Setback& setback : setbacks) {
    if (setback.cause == cause && setback.attempt > forgiven) found.push_back(&setback);
  }
  return found;
}

std::size_t weight_of(const Note& note) {
  return sizeof(Note) + (note.setbacks.size() * sizeof(Setback)) +
         (note.checkpoint ? note.checkpoint->content.bytes.size() : 0);
}

std::size_t weight_of(const Page& page) {
  std::size_t weight = 0;
  for (const Result& result : page.results) weight += weight_of(result);
  for (const Note& note : page.notes) weight += weight_of(note);
  return weight;
}

}  // namespace potluck
