// Runs held tasks: fetches their inputs, gets a permit where one is needed, hands them to the host in groups,
// and takes in the results.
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

  void on_permit(Holding& holding, const Permit& permit);
  void stop_asking(Holding& holding);
  void resume(Holding& holding);

  // The node is leaving: tasks that can save their state are asked to.
  void interrupt();

  // Whether a task runs whose work would be lost for good, or could yet be saved.
  [[nodiscard]] bool runs_effects() const;
  [[nodiscard]] bool runs_checkpointing() const;

  void on_news(SlotIndex index, SlotNews news);
  void on_stopped(SlotIndex index);

 private:
  enum class Phase : std::uint8_t { fetching, asking, running, stopping };

  struct Slot {
    JobPtr job;
    RequestId turn{};  // Tells this use of the slot from the next.
    Phase phase = Phase::fetching;
    std::deque<Task> tasks;
    Group group;  // Until it runs. For a task that checkpoints, until it ends.
  };

  using Step = void (Slots::*)(Holding&, SlotIndex, bool fetched);

  [[nodiscard]] std::uint32_t group_size(const Holding& holding) const;
  void fetch(Holding& holding, SlotIndex index, const std::vector<Blob>& blobs, Step then);
  void on_inputs(Holding& holding, SlotIndex index, bool fetched);
  void on_checkpoint_fetched(Holding& holding, SlotIndex index, bool fetched);
  void launch(Holding& holding, SlotIndex index);
  void abort(Holding& holding, SlotIndex index);
  void keep_checkpoint(Holding& holding, Task task, Content content);
  void take_result(Holding& holding, Slot& slot, Result result);
  void give_back(Holding& holding, Slot& slot, std::size_t count);
  void suspend(Holding& holding, std::string fault);
  void vacate(SlotIndex index);
  [[nodiscard]] bool runs_any(bool (*of_a_kind)(const JobSpec&)) const;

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
