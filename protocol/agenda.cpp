#include "protocol/agenda.hpp"

#include <algorithm>

namespace potluck {

void Agenda::set_time(Now now) {
  constexpr Duration stall = 500ms;
  if (!heap_.empty() && now.instant - std::max(heap_.front().when, now_.instant) > stall) awake_since_ = now.instant;
  now_ = now;
}

void Agenda::at(Instant when, std::function<void()> action) {
  heap_.push_back({when, entries_made_++, actions_.put(std::move(action))});
  std::ranges::push_heap(heap_, std::greater());
}

bool Agenda::run_one() {
  if (heap_.empty() || heap_.front().when > now()) return false;
  std::ranges::pop_heap(heap_, std::greater());
  const std::function<void()> action = actions_.take(heap_.back().action);
  heap_.pop_back();
  action();
  return true;
}

}  // namespace potluck
