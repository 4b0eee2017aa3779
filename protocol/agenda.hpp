#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "protocol/slab.hpp"
#include "protocol/time.hpp"

namespace potluck {

// The time as last told by the host, and what is to happen later. The host keeps one timer, set to
// `next()`. Nothing is ever cancelled: an action checks that the state it was set for still stands.
class Agenda {
 public:
  explicit Agenda(Now now) : now_(now) {}

  [[nodiscard]] Instant now() const { return now_.instant; }
  [[nodiscard]] WallTime wall() const { return now_.wall; }
  [[nodiscard]] std::optional<Instant> next() const {
    return heap_.empty() ? std::nullopt : std::optional(heap_.front().when);
  }

  // When this node last woke far later than it asked to. Silence before then is nobody else's fault.
  [[nodiscard]] Instant awake_since() const { return awake_since_; }

  void set_time(Now now);
  void at(Instant when, std::function<void()> action);
  void after(Duration delay, std::function<void()> action) { at(now() + delay, std::move(action)); }

  // For an action of which one run is enough: sets it, unless `pending` says that it is due sooner already.
  // `pending` must outlive the agenda's use.
  template <class Action>
  void no_later_than(Instant when, std::optional<Instant>& pending, Action action) {
    if (pending && *pending <= when) return;
    pending = when;
    at(when, [when, &pending, action = std::move(action)] {
      if (pending != when) return;
      pending.reset();
      action();
    });
  }

  // Runs the earliest action that is due. False if there is none.
  bool run_one();

 private:
  struct Entry {
    Instant when;
    std::uint64_t order;
    std::uint32_t action;

    friend bool operator>(const Entry& one, const Entry& other) {
      // As by the two in turn, but with no branch, which a heap would mispredict half the time.
      return one.when + Duration(one.order > other.order ? 1 : 0) > other.when;
    }
  };

  Now now_;
  Instant awake_since_ = now_.instant;
  std::uint64_t entries_made_ = 0;
  std::vector<Entry> heap_;
  Slab<std::function<void()>> actions_;
};

}  // namespace potluck
