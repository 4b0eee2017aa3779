#include "node/core/slots.hpp"

#include <algorithm>

#include "node/core/briefing.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr Duration group_work = 25ms;  // Well inside group_time_limit, and far above the cost of a message.
constexpr Duration first_fault_pause = 2s;
constexpr Duration longest_fault_pause = 64s;  // Each try may fetch the inputs again.
constexpr const char* files_out_of_reach = "cannot fetch the job's files";

bool needs_permit(const Holding& holding, Task task) {
  const JobSpec& spec = holding.job->spec;
  const auto repeat = holding.repeats.find(task);
  return spec.has_effects() || (repeat != holding.repeats.end() && (repeat->second.suspect || spec.checkpoints));
}

}  // namespace

// Starting

std::uint32_t Slots::group_size(const Holding& holding) const {
  if (!holding.typical || holding.job->spec.has_effects() || holding.job->spec.checkpoints) return 1;
  const auto by_time = static_cast<std::uint64_t>(group_work / std::max<Duration>(*holding.typical, 1us));
  // Groups shrink towards the end, so that there is always something left to share or to steal.
  const std::uint64_t by_queue = holding.queued.size() / (2 * context_.identity.profile().slots);
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(std::min(by_time, by_queue), 1, limits::group));
}

void Slots::start_next(Holding& holding) {
  TaskSet tasks = holding.queued.take_lowest(group_size(holding));
  std::optional<Task> suspect;
  for_each_among(holding.repeats, tasks, [&suspect](auto entry) {
    if (entry->second.suspect && !suspect) suspect = entry->first;
  });
  if (suspect) holding.queued += std::exchange(tasks, TaskSet(*suspect));
  start(holding, tasks);
}

void Slots::start(Holding& holding, const TaskSet& tasks) {
  holding.queued -= tasks;
  queue_.refresh(holding);
  queue_.occupy_slot();
  files_.retain(holding.id());
  const SlotIndex index = vacated_.empty() ? SlotIndex{static_cast<std::uint32_t>(slots_.size())} : vacated_.back();
  if (!vacated_.empty()) vacated_.pop_back();
  Slot& slot =
      slots_[index] = {.job = holding.job, .turn = context_.new_request(), .group = {.live = holding.job->spec.live}};

  std::vector<Blob> blobs;
  for (const Task task : tasks.tasks()) {
    const auto repeat = holding.repeats.find(task);
    const Attempt attempt = repeat == holding.repeats.end() ? first_attempt : repeat->second.attempt;
    slot.group.launches.push_back(prepare_launch(holding.job->spec, task, attempt, context_.identity.profile().name));
    for (const File& input : slot.group.launches.back().inputs) append_blob(blobs, input.content);
    slot.tasks.push_back(task);
  }
  holding.runs[index] = {{tasks, slot.group.launches.front().attempt}, context_.now()};
  reporter_.changed(holding);
  fetch(holding, index, blobs, &Slots::on_inputs);
}

void Slots::fetch(Holding& holding, SlotIndex index, const std::vector<Blob>& blobs, Step then) {
  if (const MemberPtr lead = blobs.empty() ? nullptr : lead_of(*holding.roster, view_)) view_.learn(lead, true);
  slots_.at(index).phase = Phase::fetching;
  // This node has lost its ledger, and others still take it for the lead.
  if (!blobs.empty() && holding.lead() == context_.self() && !files_.is_kept(holding.id())) {
    return (this->*then)(holding, index, false);
  }
  files_.fetch(holding.id(), holding.lead(), blobs, [this, index, turn = slots_.at(index).turn, then](bool fetched) {
    const auto found = slots_.find(index);
    if (found == slots_.end() || found->second.turn != turn) return;
    (this->*then)(queue_.holdings().at(found->second.job->id()), index, fetched);
  });
}

void Slots::on_inputs(Holding& holding, SlotIndex index, bool fetched) {
  Slot& slot = slots_.at(index);
  const JobSpec& spec = holding.job->spec;
  if (!fetched || queue_.closed()) {
    if (!fetched) suspend(holding, files_out_of_reach);
    abort(holding, index);
  } else if (!needs_permit(holding, slot.tasks.front())) {
    launch(holding, index);
  } else if (holding.search || (spec.has_effects() && holding.lead() != spec.origin)) {
    holding.paused = true;
    abort(holding, index);
  } else {
    slot.phase = Phase::asking;
    holding.wanted.push_back({slot.tasks.front(), slot.turn});
    reporter_.hurry(holding);
  }
}

void Slots::on_permit(Holding& holding, const Permit& permit) {
  const auto found = std::ranges::find(slots_, permit.id, [](const auto& entry) { return entry.second.turn; });
  if (found == slots_.end() || found->second.phase != Phase::asking || found->second.job->id() != holding.id()) return;
  auto& [index, slot] = *found;
  std::erase_if(holding.wanted, [&permit](const Permit& each) { return each.id == permit.id; });
  const Task task = slot.tasks.front();
  Attempt& attempt = holding.runs.at(index).run.attempt;
  if (holding.job->spec.has_effects()) attempt = permit.attempt;
  slot.group.launches = {prepare_launch(holding.job->spec, task, attempt, context_.identity.profile().name)};
  const Checkpoint* own = holding.checkpoints.latest(task);
  if (!permit.checkpoint || (own != nullptr && own->generation >= permit.checkpoint->generation)) {
    launch(holding, index);
    return;
  }
  holding.checkpoints.put(files_, holding.id(), task, *permit.checkpoint, false);
  std::vector<Blob> blobs;
  append_blob(blobs, permit.checkpoint->content);
  fetch(holding, index, blobs, &Slots::on_checkpoint_fetched);
}

// A checkpoint may have been replaced meanwhile, so it takes a few failures to conclude that it is gone. The host
// starts a task whose checkpoint is missing from the beginning.
void Slots::on_checkpoint_fetched(Holding& holding, SlotIndex index, bool fetched) {
  if (fetched || (links_.is_up(holding.lead()) && holding.fault_pause >= 4 * first_fault_pause)) {
    launch(holding, index);
    return;
  }
  holding.checkpoints.erase(files_, holding.id(), TaskSet(slots_.at(index).tasks.front()));
  suspend(holding, files_out_of_reach);
  abort(holding, index);
}

void Slots::launch(Holding& holding, SlotIndex index) {
  Slot& slot = slots_.at(index);
  slot.phase = Phase::running;
  if (Holding::Activity& activity = holding.runs.at(index); !std::exchange(activity.run.begun, true)) {
    activity.since = context_.now();
    reporter_.began(holding);
  }
  if (!slot.job->spec.checkpoints) {
    out_.emplace_back(StartGroup{index, slot.job, std::move(slot.group)});
    return;
  }
  if (const Checkpoint* latest = holding.checkpoints.latest(slot.tasks.front())) {
    slot.group.launches.front().checkpoint = latest->content;
  }
  out_.emplace_back(StartGroup{index, slot.job, slot.group});
  if (queue_.closed()) out_.emplace_back(InterruptSlot{index});
}

void Slots::abort(Holding& holding, SlotIndex index) {
  Slot& slot = slots_.at(index);
  give_back(holding, slot, slot.tasks.size());
  vacate(index);
}

void Slots::stop_asking(Holding& holding) {
  for (const Permit& permit : std::vector(holding.wanted)) {
    if (holding.job->spec.has_effects()) holding.unused.push_back(permit);
    abort(holding, std::ranges::find(slots_, permit.id, [](const auto& entry) { return entry.second.turn; })->first);
  }
}

// Ending

void Slots::on_news(SlotIndex index, SlotNews news) {
  Slot& slot = slots_.at(index);
  if (slot.phase != Phase::running) return;
  // A running slot has a held task, so its holding has not been forgotten.
  Holding& holding = queue_.holdings().at(slot.job->id());
  if (news.live) links_.send(holding.lead(), Live{holding.id(), std::move(*news.live)});
  if (news.checkpoint && slot.job->spec.checkpoints) {
    keep_checkpoint(holding, slot.tasks.front(), std::move(*news.checkpoint));
    // It is not queued again, or it could start elsewhere before its checkpoint has reached the lead.
    queue_.closed() ? vacate(index) : launch(holding, index);
    return;
  }
  give_back(holding, slot, news.returned);
  for (Result& result : news.results) take_result(holding, slot, std::move(result));
  if (!news.fault.empty()) {
    // It may have run. The lead finds it unclaimed, and calls it lost.
    if (slot.job->spec.has_effects() && !slot.tasks.empty()) holding.held.remove(slot.tasks.front());
    give_back(holding, slot, slot.tasks.size());
    suspend(holding, std::move(news.fault));
  }
  if (slot.tasks.empty()) {
    vacate(index);
    return;
  }
  TaskSet& tasks = holding.runs.at(index).run.tasks = {};
  for (const Task task : slot.tasks) tasks.add(task);
  stop_needless(holding);
}

void Slots::keep_checkpoint(Holding& holding, Task task, Content content) {
  const Checkpoint* before = holding.checkpoints.latest(task);
  const Checkpoint checkpoint{(before == nullptr ? 0 : before->generation) + 1, std::move(content)};
  holding.checkpoints.put(files_, holding.id(), task, checkpoint, true);
  holding.repeats.try_emplace(task, Repeat{task, first_attempt});  // So that its next holder asks for it.
  holding.fault_pause = 0s;
  reporter_.changed(holding);
}

void Slots::take_result(Holding& holding, Slot& slot, Result result) {
  if (slot.tasks.empty() || slot.tasks.front() != result.task) return;
  slot.tasks.pop_front();
  holding.fault_pause = 0s;
  holding.typical = ((holding.typical.value_or(result.run_time()) * 7) + result.run_time()) / 8;
  // It may have been given up while in this group, and have come back since.
  if (!holding.held.contains(result.task) || holding.ended.contains(result.task)) return;
  holding.queued.remove(result.task);
  vet(result, outputs_of(holding.job->spec, result.task));
  reporter_.ended(holding, std::move(result));
  queue_.refresh(holding);
}

void Slots::give_back(Holding& holding, Slot& slot, std::size_t count) {
  if (count == 0) return;
  TaskSet tasks;
  for (; count > 0 && !slot.tasks.empty(); --count) {
    if (!holding.ended.contains(slot.tasks.back())) tasks.add(slot.tasks.back());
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
  holding.paused = false;
  queue_.refresh(holding);
}

void Slots::stop_needless(Holding& holding) {
  std::vector<SlotIndex> needless;
  for (const auto& [index, activity] : holding.runs) {
    if ((activity.run.tasks & holding.held).empty()) needless.push_back(index);
  }
  for (const SlotIndex index : needless) {
    holding.runs.erase(index);
    if (std::exchange(slots_.at(index).phase, Phase::stopping) == Phase::running) {
      out_.emplace_back(StopSlot{index});
    } else {
      vacate(index);
    }
  }
}

void Slots::on_stopped(SlotIndex index) {
  if (Holding* holding = queue_.find(slots_.at(index).job->id())) reporter_.changed(*holding);
  vacate(index);
}

void Slots::vacate(SlotIndex index) {
  const Slot slot = std::move(slots_.extract(index).mapped());
  if (Holding* holding = queue_.find(slot.job->id())) {
    holding->runs.erase(index);
    std::erase_if(holding->wanted, [&slot](const Permit& permit) { return permit.id == slot.turn; });
  }
  vacated_.push_back(index);
  queue_.vacate_slot();
  files_.release(slot.job->id());
}

// Leaving

void Slots::interrupt() {
  for (const auto& [index, slot] : slots_) {
    if (slot.phase == Phase::running && slot.job->spec.checkpoints) out_.emplace_back(InterruptSlot{index});
  }
}

bool Slots::runs_any(bool (*of_a_kind)(const JobSpec&)) const {
  return std::ranges::any_of(slots_, [of_a_kind](const auto& entry) {
    return entry.second.phase == Phase::running && of_a_kind(entry.second.job->spec);
  });
}

bool Slots::runs_effects() const {
  return runs_any([](const JobSpec& spec) { return spec.has_effects(); });
}

bool Slots::runs_checkpointing() const {
  return runs_any([](const JobSpec& spec) { return spec.checkpoints; });
}

}  // namespace potluck
