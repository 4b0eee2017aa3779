// Where a scenario is played: on simulated machines, or on real processes.
#pragma once

#include <functional>

#include "protocol/control.hpp"
#include "testbed/model/paths.hpp"
#include "testbed/model/processors.hpp"

namespace potluck::testbed {

// What both kinds of stage stand on.
struct World {
  World(Now now, const NetworkPlan& network, History drawn)
      : agenda(now), history(std::move(drawn)), paths(network, history) {}
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  Agenda agenda;
  History history;
  Processors processors{agenda, history.executions};
  Paths paths;
  Instant last_transfer{};  // When the latest part of a file arrived, or will.
};

// The part of a machine that only a simulation can tamper with.
struct Hardware {
  Duration disk_latency = 1ms;
  bool disk_full = false;
  Duration clock_error{};
};

class Stage {
 public:
  // Called once. The reply is empty if the node stopped first.
  using OnReply = std::function<void(Reply)>;

  virtual ~Stage() = default;

  // Starts the node, or wakes it. A node that is running is left alone.
  virtual void bring_up(NodeIndex node) = 0;
  virtual void take_down(NodeIndex node, Departure how) = 0;
  virtual void set_hardware(NodeIndex node, const Hardware& hardware) = 0;

  virtual void ask(NodeIndex node, Request::Body request, OnReply on_reply) = 0;

  // Puts a file of this size into the job's folder there, as `potluck submit` would.
  virtual Content place_input(NodeIndex node, JobId job, std::uint64_t bytes) = 0;
};

}  // namespace potluck::testbed
