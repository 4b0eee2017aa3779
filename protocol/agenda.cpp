#include "protocol/agenda.hpp"

#include <algorithm>
#include <tuple>

namespace potluck {

bool Agenda::later(const Entry& one, const Entry& other) {
  return std::tie(one.when, one.order) > std::tie(other.when, other.order);
}

std::optional<Instant> Agenda::next() const {
  if (heap_.empty()) return std::nullopt;
  return heap_.front().when;
}

void Agenda::set_time(Now now) {
  constexpr Duration stall = 500ms;
  if (!heap_.empty() && now.instant - std::max(heap_.front().when, now_.instant) > stall) awake_since_ = now.instant;
  now_ = now;
}

void Agenda::at(Instant when, std::function<void()> action) {
  heap_.push_back({when, entries_made_++, std::move(action)});
  std::ranges::push_heap(heap_, later);
}

void Agenda::no_later_than(Instant when, std::optional<Instant>& pending, std::function<void()> action) {
  if (pending && *pending <= when) return;
  pending = when;
  at(when, [when, &pending, action = std::move(action)] {
    if (pending != when) return;
    pending.reset();
    action();
  });
}

bool Agenda::run_one() {
  if (heap_.empty() || heap_.front().when > now()) return false;
  std::ranges::pop_heap(heap_, later);
  const std::function<void()> action = std::move(heap_.back().action);
  heap_.pop_back();
  action();
  return true;
}

}  // namespace potluck
