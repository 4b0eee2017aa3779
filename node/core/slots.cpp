#include "node/core/slots.hpp"

#include <algorithm>

#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr Duration group_work = 25ms;  // Well inside group_time_limit, and far above the cost of a message.
constexpr std::uint32_t largest_group = 64;
constexpr Duration first_fault_pause = 2s;
constexpr Duration longest_fault_pause = 64s;  // Each try may fetch the inputs again.

}  // namespace

std::uint32_t Slots::group_size(const Holding& holding) const {
  if (!holding.typical) return 1;
  const auto by_time = static_cast<std::uint64_t>(group_work / std::max<Duration>(*holding.typical, 1us));
  // Groups shrink towards the end, so that there is always something left to share or to steal.
  const std::uint64_t by_queue = holding.queued.size() / (2 * context_.identity.profile().slots);
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(std::min(by_time, by_queue), 1, largest_group));
}

void Slots::start_next(Holding& holding) { start(holding, holding.queued.take_lowest(group_size(holding))); }

void Slots::start(Holding& holding, const TaskSet& tasks) {
  holding.queued -= tasks;
  queue_.refresh(holding);
  queue_.occupy_slot();
  files_.retain(holding.id(), holding.lead->id);
  const SlotIndex index = vacated_.empty() ? SlotIndex{static_cast<std::uint32_t>(slots_.size())} : vacated_.back();
  if (!vacated_.empty()) vacated_.pop_back();
  Slot& slot = slots_[index] = {.job = holding.job, .turn = context_.new_request()};

  Group group{.live = holding.job->spec.live};
  std::vector<Blob> blobs;
  for (const Task task : tasks.tasks()) {
    const auto repeat = holding.repeats.find(task);
    const Attempt attempt = repeat == holding.repeats.end() ? first_attempt : repeat->second;
    group.launches.push_back(prepare_launch(holding.job->spec, task, attempt, context_.identity.profile().name));
    for (const File& input : group.launches.back().inputs) append_blob(blobs, input.content);
    slot.tasks.push_back(task);
  }
  holding.running.add(slot.tasks.front());
  reporter_.changed(holding);
  view_.learn(holding.lead, true);
  files_.fetch(holding.id(), holding.lead->id, blobs,
               [this, index, turn = slot.turn, group = std::move(group)](bool fetched) mutable {
                 on_fetched(index, turn, fetched, std::move(group));
               });
}

void Slots::on_fetched(SlotIndex index, RequestId turn, bool fetched, Group group) {
  const auto found = slots_.find(index);
  if (found == slots_.end() || found->second.turn != turn) return;
  Slot& slot = found->second;
  slot.phase = Phase::running;
  if (fetched) {
    out_.emplace_back(StartGroup{index, slot.job, std::move(group)});
  } else {
    on_news(index, {.fault = "cannot fetch the job's files"});
  }
}

void Slots::on_news(SlotIndex index, SlotNews news) {
  Slot& slot = slots_.at(index);
  if (slot.phase != Phase::running) return;
  // A running slot has a held task, so its holding has not been forgotten.
  Holding& holding = queue_.holdings().at(slot.job->id());
  if (news.live) links_.send(holding.lead->id, Live{holding.id(), std::move(*news.live)});
  holding.running.remove(slot.tasks.front());
  give_back(holding, slot, news.returned);
  for (Result& result : news.results) take_result(holding, slot, std::move(result));
  if (!news.fault.empty()) {
    give_back(holding, slot, slot.tasks.size());
    suspend(holding, std::move(news.fault));
  }
  if (slot.tasks.empty()) {
    vacate(index);
  } else {
    holding.running.add(slot.tasks.front());
    stop_needless(holding);
  }
}

void Slots::take_result(Holding& holding, Slot& slot, Result result) {
  if (slot.tasks.empty() || slot.tasks.front() != result.task) return;
  slot.tasks.pop_front();
  holding.fault_pause = 0s;
  const Duration took = std::max<Duration>(result.finished - result.started, 0s);
  holding.typical = ((holding.typical.value_or(took) * 7) + took) / 8;
  if (!holding.held.contains(result.task)) return;
  vet(result, outputs_of(holding.job->spec, result.task));
  reporter_.ended(holding, std::move(result));
}

void Slots::give_back(Holding& holding, Slot& slot, std::size_t count) {
  if (count == 0) return;
  TaskSet tasks;
  for (; count > 0 && !slot.tasks.empty(); --count) {
    tasks.add(slot.tasks.back());
    slot.tasks.pop_back();
  }
  queue_.put_back(holding, tasks);
  reporter_.changed(holding);
}

// The machine is at fault and not the task, so the tasks wait, here or for a thief, and none fails.
void Slots::suspend(Holding& holding, std::string fault) {
  if (!holding.fault.empty()) return;
  context_.log.push_back(sprint("cannot run tasks of job {}: {}", to_string(holding.id()), printable(fault)));
  holding.fault = std::move(fault);
  holding.fault_pause = std::clamp(2 * holding.fault_pause, first_fault_pause, longest_fault_pause);
  context_.agenda.after(holding.fault_pause, [this, job = holding.id()] {
    if (Holding* current = queue_.find(job)) resume(*current);
  });
}

void Slots::resume(Holding& holding) {
  holding.fault.clear();
  queue_.refresh(holding);
}

// The trouble may have been that the lead's files were out of reach.
void Slots::on_peer_up(NodeId peer) {
  for (auto& [job, holding] : queue_.holdings()) {
    if (holding.lead->id == peer && !holding.fault.empty()) resume(holding);
  }
}

void Slots::stop_needless(Holding& holding) {
  std::vector<SlotIndex> never_started;
  for (auto& [index, slot] : slots_) {
    if (slot.job->id() != holding.id() || slot.phase == Phase::stopping) continue;
    if (std::ranges::any_of(slot.tasks, [&holding](Task task) { return holding.held.contains(task); })) continue;
    holding.running.remove(slot.tasks.front());
    if (std::exchange(slot.phase, Phase::stopping) == Phase::running) {
      out_.emplace_back(StopSlot{index});
    } else {
      never_started.push_back(index);
    }
  }
  for (const SlotIndex index : never_started) vacate(index);
}

void Slots::on_stopped(SlotIndex index) { vacate(index); }

void Slots::vacate(SlotIndex index) {
  const JobId job = slots_.at(index).job->id();
  slots_.erase(index);
  vacated_.push_back(index);
  queue_.vacate_slot();
  files_.release(job);
}

}  // namespace potluck
