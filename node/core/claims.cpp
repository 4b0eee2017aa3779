#include "node/core/claims.hpp"

#include <algorithm>

namespace potluck {

void Claims::expect(std::optional<NodeId> holder, const TaskSet& tasks, Instant deadline) {
  TaskSet unconfirmed = tasks - done_;
  if (const auto known = holder ? holders_.find(*holder) : holders_.end(); known != holders_.end()) {
    unconfirmed -= known->second.claimed;
  }
  if (!unconfirmed.empty()) expected_.push_back({holder, std::move(unconfirmed), deadline});
}

TaskSet Claims::update(NodeId holder, const Report& report, Instant hand_off_deadline) {
  TaskSet mentioned = report.claimed;
  for (const HandOff& hand_off : report.passed) mentioned += hand_off.tasks;
  for (Expected& expected : expected_) {
    if (expected.holder.value_or(holder) == holder) expected.tasks -= mentioned;
  }
  std::erase_if(expected_, [](const Expected& expected) { return expected.tasks.empty(); });

  const TaskSet before = std::move(holders_[holder].claimed);
  holders_[holder] = {report.claimed, report.running, report.waiting, report.fault};
  trim(holder);
  for (const HandOff& hand_off : report.passed) expect(hand_off.to, hand_off.tasks, hand_off_deadline);
  return unclaimed(before - mentioned);
}

void Claims::trim(NodeId holder) {
  const auto found = holders_.find(holder);
  if (found == holders_.end()) return;
  changed_.push_back(holder);
  found->second.claimed = found->second.claimed - done_;
  if (found->second.claimed.empty()) holders_.erase(found);
}

TaskSet Claims::drop(NodeId holder) {
  changed_.push_back(holder);
  TaskSet loose;
  if (const auto entry = holders_.extract(holder)) loose = entry.mapped().claimed;
  std::erase_if(expected_, [&](const Expected& expected) {
    if (expected.holder == holder) loose += expected.tasks;
    return expected.holder == holder;
  });
  return unclaimed(std::move(loose));
}

TaskSet Claims::expire(Instant now) {
  TaskSet loose;
  for (; !expected_.empty() && expected_.front().deadline <= now; expected_.pop_front())
    loose += expected_.front().tasks;
  return unclaimed(std::move(loose));
}

TaskSet Claims::unclaimed(TaskSet tasks) const {
  tasks = tasks - done_;
  if (tasks.empty()) return tasks;
  for (const auto& [node, holder] : holders_) tasks -= holder.claimed;
  for (const Expected& expected : expected_) tasks -= expected.tasks;
  return tasks;
}

std::optional<Instant> Claims::next_deadline() const {
  if (expected_.empty()) return std::nullopt;
  return expected_.front().deadline;
}

std::uint32_t Claims::running() const {
  TaskSet running;
  for (const auto& [node, holder] : holders_) running += holder.running;
  return (running - done_).size();
}

std::optional<Task> Claims::worth_copying(NodeId asker, std::uint32_t copies) const {
  TaskSet candidates;
  for (const auto& [node, holder] : holders_) {
    if (holder.waiting > 0) return std::nullopt;
    candidates += holder.running;
  }
  if (const auto own = holders_.find(asker); own != holders_.end()) candidates -= own->second.claimed;
  for (const Expected& expected : expected_) {
    if (expected.holder == asker) candidates -= expected.tasks;
  }
  std::optional<Task> best;
  std::ptrdiff_t fewest = copies;
  for (const Task task : (candidates - done_).tasks()) {
    const auto count =
        std::ranges::count_if(holders_, [task](const auto& entry) { return entry.second.claimed.contains(task); }) +
        std::ranges::count_if(expected_, [task](const Expected& expected) { return expected.tasks.contains(task); });
    if (count < fewest) best = task;
    fewest = std::min(fewest, count);
  }
  return best;
}

}  // namespace potluck
