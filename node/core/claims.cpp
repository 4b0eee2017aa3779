#include "node/core/claims.hpp"

#include <algorithm>

namespace potluck {

void Claims::expect(std::optional<NodeId> holder, const TaskSet& tasks, Instant deadline) {
  TaskSet unconfirmed = tasks - done_;
  if (const auto known = holder ? holders_.find(*holder) : holders_.end(); known != holders_.end()) {
    unconfirmed -= known->second.claimed;
  }
  if (unconfirmed.empty()) return;
  expected_.insert(std::ranges::upper_bound(expected_, deadline, {}, &Expected::deadline),
                   {holder, std::move(unconfirmed), deadline});
}

void Claims::end_general_wait(Instant deadline) {
  const auto found = std::ranges::find_if(expected_, [](const Expected& expected) { return !expected.holder; });
  if (found == expected_.end()) return;
  const TaskSet tasks = std::move(found->tasks);
  expected_.erase(found);
  expect(std::nullopt, tasks, deadline);
}

TaskSet Claims::update(const MemberPtr& member, const Report& report, Instant now) {
  const NodeId holder = member->id;
  TaskSet mentioned = report.claimed;
  for (const HandOff& hand_off : report.passed) mentioned += hand_off.tasks;
  for (Expected& expected : expected_) {
    if (expected.holder.value_or(holder) == holder) expected.tasks -= mentioned;
  }
  std::erase_if(expected_, [](const Expected& expected) { return expected.tasks.empty(); });

  const TaskSet before = erase(holder);
  holders_[holder] = {report.claimed, report.runs, now, report.waiting, report.fault, member};
  waiting_ += report.waiting;
  trim(holder);
  for (const HandOff& hand_off : report.passed) expect(hand_off.to, hand_off.tasks, now + working_patience);
  return unclaimed(before - mentioned);
}

void Claims::trim(NodeId holder) {
  const auto found = holders_.find(holder);
  if (found == holders_.end()) return;
  changed_.push_back(holder);
  found->second.claimed = found->second.claimed - done_;
  if (found->second.claimed.empty()) erase(holder);
}

TaskSet Claims::erase(NodeId holder) {
  const auto entry = holders_.extract(holder);
  if (!entry) return {};
  waiting_ -= entry.mapped().waiting;
  return std::move(entry.mapped().claimed);
}

void Claims::clear() {
  while (!holders_.empty()) erase(changed_.emplace_back(holders_.begin()->first));
  expected_.clear();
}

TaskSet Claims::drop(NodeId holder) {
  changed_.push_back(holder);
  TaskSet loose = erase(holder);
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

TaskSet Claims::running() const {
  TaskSet running;
  for (const auto& [node, holder] : holders_) {
    for (const Run& run : holder.runs) running.add(run.tasks.lowest());
  }
  return running - done_;
}

const Claims::Holder* Claims::find(NodeId node) const {
  const auto found = holders_.find(node);
  return found == holders_.end() ? nullptr : &found->second;
}

std::vector<NodeId> Claims::claimants(Task task) const {
  std::vector<NodeId> nodes;
  for (const auto& [node, holder] : holders_) {
    if (holder.claimed.contains(task)) nodes.push_back(node);
  }
  for (const Expected& expected : expected_) {
    if (expected.holder && expected.tasks.contains(task)) nodes.push_back(*expected.holder);
  }
  return nodes;
}

std::optional<Task> Claims::worth_copying(NodeId asker, std::uint32_t copies) const {
  if (any_waiting()) return std::nullopt;
  TaskSet candidates = running();
  std::map<Task, std::uint32_t> counts;
  const auto count = [&](std::optional<NodeId> node, const TaskSet& tasks) {
    if (node == asker) candidates -= tasks;
    for (const Task task : (tasks & candidates).tasks()) ++counts[task];
  };
  for (const auto& [node, holder] : holders_) count(node, holder.claimed);
  for (const Expected& expected : expected_) count(expected.holder, expected.tasks);
  std::optional<Task> best;
  for (const auto& [task, claimants] : counts) {
    if (claimants >= copies || !candidates.contains(task)) continue;
    best = task;
    copies = claimants;
  }
  return best;
}

}  // namespace potluck
