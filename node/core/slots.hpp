// Runs held tasks: fetches their inputs, hands them to the host in groups, and takes in the results.
#pragma once

#include <deque>
#include <map>

#include "node/core/reporter.hpp"

namespace potluck {

class Slots {
 public:
  Slots(Context& context, View& view, Links& links, FileExchange& files, LocalQueue& queue, Reporter& reporter,
        std::vector<SlotEffect>& out)
      : context_(context), view_(view), links_(links), files_(files), queue_(queue), reporter_(reporter), out_(out) {}

  // Each takes one free slot.
  void start_next(Holding& holding);
  void start(Holding& holding, const TaskSet& tasks);

  // Stops the job's slots whose tasks are no longer held.
  void stop_needless(Holding& holding);

  void on_news(SlotIndex index, SlotNews news);
  void on_stopped(SlotIndex index);
  void on_peer_up(NodeId peer);

 private:
  enum class Phase : std::uint8_t { fetching, running, stopping };

  struct Slot {
    JobPtr job;
    RequestId turn{};  // Tells this use of the slot from the next.
    Phase phase = Phase::fetching;
    std::deque<Task> tasks;
  };

  [[nodiscard]] std::uint32_t group_size(const Holding& holding) const;
  void on_fetched(SlotIndex index, RequestId turn, bool fetched, Group group);
  void take_result(Holding& holding, Slot& slot, Result result);
  void give_back(Holding& holding, Slot& slot, std::size_t count);
  void suspend(Holding& holding, std::string fault);
  void resume(Holding& holding);
  void vacate(SlotIndex index);

  Context& context_;
  View& view_;
  Links& links_;
  FileExchange& files_;
  LocalQueue& queue_;
  Reporter& reporter_;
  std::vector<SlotEffect>& out_;
  std::map<SlotIndex, Slot> slots_;  // Those in use.
  std::vector<SlotIndex> vacated_;
};

}  // namespace potluck
