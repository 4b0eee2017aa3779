// Who holds which tasks of one job, as far as the lead has heard. Soft state, rebuilt from reports.
// The functions that return tasks return those that nobody answers for any more.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "overlay/links.hpp"

namespace potluck {

class Claims {
 public:
  struct Holder {
    TaskSet claimed;
    std::vector<Run> runs;
    Instant heard_at{};  // When the runs had their ages.
    std::uint32_t waiting = 0;
    std::string fault;
    MemberPtr member;

    [[nodiscard]] Duration age_of(const Run& run, Instant now) const { return run.age + (now - heard_at); }
  };

  explicit Claims(const TaskSet& done) : done_(done) {}

  [[nodiscard]] const std::map<NodeId, Holder>& holders() const { return holders_; }

  // Tasks on their way to a node count as claimed until it reports them, or until the deadline.
  // Without a node, the wait is for anybody.
  void expect(std::optional<NodeId> holder, const TaskSet& tasks, Instant deadline);
  void end_general_wait(Instant deadline);

  TaskSet update(const MemberPtr& member, const Report& report, Instant now);
  TaskSet drop(NodeId holder);
  TaskSet expire(Instant now);

  [[nodiscard]] TaskSet unclaimed(TaskSet tasks) const;
  void clear();

  // Takes what is done off a holder's claim.
  void trim(NodeId holder);

  // Nodes that may have become holders, or ceased to be, since the last call.
  std::vector<NodeId> take_changed() { return std::exchange(changed_, {}); }

  [[nodiscard]] std::optional<Instant> next_deadline() const;
  [[nodiscard]] TaskSet running() const;  // The first of each run.
  [[nodiscard]] bool any_waiting() const { return waiting_ > 0; }
  [[nodiscard]] const Holder* find(NodeId node) const;

  // Those that hold a task, and those that it is on its way to.
  [[nodiscard]] std::vector<NodeId> claimants(Task task) const;

  // Once no task is waiting anywhere: the running one with the fewest copies, if under `copies`.
  [[nodiscard]] std::optional<Task> worth_copying(NodeId asker, std::uint32_t copies) const;

 private:
  struct Expected {
    std::optional<NodeId> holder;
    TaskSet tasks;
    Instant deadline;
  };

  TaskSet erase(NodeId holder);

  const TaskSet& done_;
  std::uint64_t waiting_ = 0;
  std::map<NodeId, Holder> holders_;
  std::vector<NodeId> changed_;
  std::deque<Expected> expected_;  // Earliest deadline first.
};

}  // namespace potluck
