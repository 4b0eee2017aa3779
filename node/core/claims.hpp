// Who holds which tasks of one job, as far as the lead has heard. Soft state, rebuilt from reports.
// The functions that return tasks return those that nobody answers for any more.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "protocol/messages.hpp"

namespace potluck {

class Claims {
 public:
  struct Holder {
    TaskSet claimed;
    TaskSet running;
    std::uint32_t waiting = 0;
    std::string fault;
  };

  explicit Claims(const TaskSet& done) : done_(done) {}

  [[nodiscard]] const std::map<NodeId, Holder>& holders() const { return holders_; }

  // Tasks on their way to a node count as claimed until it reports them, or until the deadline.
  // Without a node, the wait is for anybody.
  void expect(std::optional<NodeId> holder, const TaskSet& tasks, Instant deadline);

  TaskSet update(NodeId holder, const Report& report, Instant hand_off_deadline);
  TaskSet drop(NodeId holder);
  TaskSet expire(Instant now);

  // Takes what is done off a holder's claim.
  void trim(NodeId holder);

  // Nodes that may have become holders, or ceased to be, since the last call.
  std::vector<NodeId> take_changed() { return std::exchange(changed_, {}); }

  [[nodiscard]] std::optional<Instant> next_deadline() const;
  [[nodiscard]] std::uint32_t running() const;

  // Once no task is waiting anywhere: the running one with the fewest copies, if under `copies`.
  [[nodiscard]] std::optional<Task> worth_copying(NodeId asker, std::uint32_t copies) const;

 private:
  struct Expected {
    std::optional<NodeId> holder;
    TaskSet tasks;
    Instant deadline;
  };

  [[nodiscard]] TaskSet unclaimed(TaskSet tasks) const;

  const TaskSet& done_;
  std::map<NodeId, Holder> holders_;
  std::vector<NodeId> changed_;
  std::deque<Expected> expected_;  // Earliest deadline first.
};

}  // namespace potluck
