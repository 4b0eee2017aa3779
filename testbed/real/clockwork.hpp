// Runs a world's agenda in real time, on an event loop.
#pragma once

#include "node/host/loop.hpp"
#include "protocol/agenda.hpp"

namespace potluck::testbed {

class Clockwork {
 public:
  Clockwork(host::Loop& loop, Agenda& agenda) : loop_(loop), agenda_(agenda) {}

  [[nodiscard]] host::Loop& loop() { return loop_; }

  // Every callback from the loop calls this first. It brings the agenda's time up to date, and sees to it
  // that what is then put on the agenda will run.
  void tick();

 private:
  void run_due();

  host::Loop& loop_;
  Agenda& agenda_;
  bool posted_ = false;
  std::optional<Instant> timer_at_;
  host::ActivityPtr timer_;
};

}  // namespace potluck::testbed
