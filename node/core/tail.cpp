#include "node/core/tail.hpp"

#include <algorithm>

namespace potluck {
namespace {

constexpr std::uint32_t fewest_tasks = 5;  // Fewer say too little of a node's pace.
constexpr std::uint32_t most_copies = 2;   // Of one task, over its life.
constexpr Duration least_gain = 100ms;
constexpr Duration least_review_pause = 5ms;
constexpr Duration review_pause_per_holder = 100us;

}  // namespace

void Tail::set_spare(NodeId node, std::uint32_t slots) {
  const JobSpec& spec = ledger_.job()->spec;
  if (slots == 0 || ledger_.job()->tasks < fewest_tasks || spec.has_effects()) {
    spare_.erase(node);
    return;
  }
  spare_[node] = slots;
  again_ = not_before_;
}

std::optional<Duration> Tail::pace_of(NodeId node) const {
  const Tally* tally = ledger_.tally_of(node);
  if (tally == nullptr || tally->tasks <= tally->failed) return std::nullopt;
  return tally->work / (tally->tasks - tally->failed);
}

// The one with the most time left first.
std::vector<Tail::Straggler> Tail::find_stragglers() const {
  std::map<Task, Straggler> by_task;
  for (const auto& [node, holder] : claims_.holders()) {
    const std::optional<Duration> pace = pace_of(node);
    for (const Run& run : holder.runs) {
      const Task task = run.tasks.lowest();
      if (!ledger_.lacks(task)) continue;
      // A task that has outlasted what was expected of it has, as a guess, a third as long to go again.
      const Duration age = holder.age_of(run, office_.now());
      const bool overdue = pace && age / 3 > *pace - age;
      const Duration left = !pace ? age * 6 / 5 : overdue ? age / 3 : *pace - age;
      Straggler& straggler = by_task.try_emplace(task, Straggler{task}).first->second;
      straggler.nodes.insert(node);
      if (left < straggler.left) std::tie(straggler.left, straggler.overdue) = std::tie(left, overdue);
      if (left >= straggler.slowest_left) std::tie(straggler.slowest_left, straggler.slowest) = std::tie(left, node);
    }
  }
  std::vector<Straggler> stragglers;
  for (auto& [task, straggler] : by_task) {
    const auto made = copies_.find(task);
    const std::uint32_t copies = made == copies_.end() ? 0 : made->second;
    // One that is overdue on a second node is simply long. Nor is another copy made before the last has started.
    if (copies < (straggler.overdue ? 1 : most_copies) && straggler.nodes.size() > copies) {
      stragglers.push_back(std::move(straggler));
    }
  }
  std::ranges::stable_sort(stragglers, std::greater(), &Straggler::left);
  return stragglers;
}

std::vector<Tail::Copy> Tail::review() {
  if (spare_.empty() || claims_.any_waiting()) return {};
  if (!office_.is_due(ledger_.id(), again_.value_or(not_before_))) return {};
  std::vector<std::pair<Duration, NodeId>> idle;
  for (const auto& [node, slots] : spare_) {
    if (const auto pace = pace_of(node)) idle.emplace_back(*pace, node);
  }
  std::ranges::sort(idle);
  const std::vector<Straggler> stragglers = find_stragglers();
  std::vector<Copy> copies;
  auto fastest = idle.begin();
  for (const Straggler& straggler : stragglers) {
    if (fastest == idle.end()) break;
    const auto [pace, node] = *fastest;
    if (straggler.left < std::max(pace * 5 / 4, pace + least_gain)) break;
    if (straggler.nodes.contains(node)) continue;
    copies.push_back(
        {node, straggler.task, straggler.nodes.size() > 1 ? std::optional(straggler.slowest) : std::nullopt});
    ++copies_[straggler.task];
    if (--spare_.at(node) == 0) spare_.erase((fastest++)->second);
  }
  not_before_ = office_.now() + least_review_pause + (review_pause_per_holder * claims_.holders().size());
  again_.reset();
  if (fastest != idle.end() && stragglers.size() > copies.size()) {
    again_ = not_before_ + std::max(fastest->first / 32, least_gain / 4);
    office_.is_due(ledger_.id(), *again_);
  }
  return copies;
}

}  // namespace potluck
