// The node's side of its runners. One that has finished a group waits a little for another of its job.
#pragma once

#include <map>

#include "node/host/launcher.hpp"
#include "node/host/network.hpp"

namespace potluck::host {

class Runners {
 public:
  Runners(Loop& loop, Launcher& launcher, std::uint32_t slots, EventSink tell)
      : loop_(loop), launcher_(launcher), slots_(slots), tell_(std::move(tell)) {}

  void apply(const std::vector<SlotEffect>& effects);

 private:
  using RunnerId = std::uint64_t;

  struct Runner {
    JobId job{};
    StreamPtr stream;
    std::optional<SlotIndex> slot;
    std::size_t outstanding = 0;  // Tasks of its group that it has not accounted for.
    bool stopping = false;
    ActivityPtr retirement;
  };

  void start(const StartGroup& start);
  void stop(SlotIndex slot);
  void interrupt(SlotIndex slot);
  Runner* runner_in(SlotIndex slot);
  RunnerId find_or_launch(const Job& job);
  void receive(RunnerId id, std::string_view& received);
  void on_exit(RunnerId id);

  Loop& loop_;
  Launcher& launcher_;
  std::uint32_t slots_;
  EventSink tell_;
  std::map<RunnerId, Runner> runners_;  // Oldest first.
  RunnerId last_id_ = 0;
};

}  // namespace potluck::host
