// Starts processes in namespaces of their own.
#pragma once

#include <map>
#include <vector>

#include "node/host/sandbox.hpp"

namespace potluck::host {

// Making a network namespace is a third of the cost of a runner, so they are made ahead and used again,
// by one runner at a time. Tasks have no rights over them, and so can leave nothing behind.
class Namespaces {
 public:
  explicit Namespaces(const SandboxPlan& plan) : plan_(plan) {}

  // Like fork, into new namespaces if the plan has them. The child returns 0 once it can `confine` itself.
  pid_t fork_runner();
  void on_runner_ended(pid_t runner);

  // Call once namespaces are known to work. Until then, or if it fails, each runner makes its own network.
  void begin_lending();

  // Makes one more network if there are fewer than `wanted`. False if there is nothing more to do.
  bool prepare_network(std::size_t wanted);

 private:
  const SandboxPlan& plan_;
  bool lending_ = false;
  std::vector<Fd> free_;
  std::map<pid_t, Fd> lent_;
};

}  // namespace potluck::host
