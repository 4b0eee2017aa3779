#include "testbed/real/clockwork.hpp"

// NOLINTBEGIN(misc-no-recursion): called back, never nested.
namespace potluck::testbed {

void Clockwork::tick() {
  agenda_.set_time(host::now());
  if (!std::exchange(posted_, true)) loop_.post([this] { run_due(); });
}

void Clockwork::run_due() {
  agenda_.set_time(host::now());
  while (agenda_.run_one()) {
  }
  posted_ = false;
  const std::optional<Instant> next = agenda_.next();
  if (!next || next == std::exchange(timer_at_, next)) return;
  timer_ = loop_.at(*next, [this] {
    timer_at_.reset();
    tick();
  });
}

}  // namespace potluck::testbed
// NOLINTEND(misc-no-recursion)
