// The checkpoints of a holder's tasks. The lead is offered one of each task at a time, which stays on the disk
// until it has done with it; so a task that saves faster than the network carries still gets some through.
#pragma once

#include <map>

#include "node/core/file_exchange.hpp"

namespace potluck {

class HeldCheckpoints {
 public:
  [[nodiscard]] const Checkpoint* latest(Task task) const;
  [[nodiscard]] bool all_with_lead() const;

  // `news` says that the lead does not have it.
  void put(FileExchange& files, JobId job, Task task, const Checkpoint& checkpoint, bool news);
  void erase(FileExchange& files, JobId job, const TaskSet& tasks);

  // `again` includes those that were offered before.
  std::vector<Note> offer(FileExchange& files, JobId job, bool again);

  // True if there is more to offer.
  bool on_saved(FileExchange& files, JobId job, const TaskSet& tasks);

 private:
  struct Held {
    Checkpoint latest;
    bool news = false;
    std::optional<Checkpoint> offered;
  };

  std::map<Task, Held> held_;
};

}  // namespace potluck
