#include "node/core/held_checkpoints.hpp"

#include <algorithm>

namespace potluck {

const Checkpoint* HeldCheckpoints::latest(Task task) const {
  const auto found = held_.find(task);
  return found == held_.end() ? nullptr : &found->second.latest;
}

bool HeldCheckpoints::all_with_lead() const {
  return std::ranges::none_of(held_, [](const auto& entry) { return entry.second.news || entry.second.offered; });
}

void HeldCheckpoints::put(FileExchange& files, JobId job, Task task, const Checkpoint& checkpoint, bool news) {
  Held& held = held_[task];
  files.pin(job, checkpoint);
  files.unpin(job, std::exchange(held.latest, checkpoint));
  held.news = news;
}

void HeldCheckpoints::erase(FileExchange& files, JobId job, const TaskSet& tasks) {
  on_saved(files, job, tasks);
  for_each_among(held_, tasks, [&](auto entry) { files.unpin(job, held_.extract(entry).mapped().latest); });
}

std::vector<Note> HeldCheckpoints::offer(FileExchange& files, JobId job, bool again) {
  std::vector<Note> notes;
  for (auto& [task, held] : held_) {
    if (held.offered && again) {
      files.unpin(job, *held.offered);
      held.offered.reset();
      held.news = true;
    }
    if (held.offered || !std::exchange(held.news, false)) continue;
    files.pin(job, held.offered.emplace(held.latest));
    notes.push_back({.task = task, .checkpoint = held.offered});
  }
  return notes;
}

bool HeldCheckpoints::on_saved(FileExchange& files, JobId job, const TaskSet& tasks) {
  bool more = false;
  for_each_among(held_, tasks, [&](auto entry) {
    if (const auto offered = std::exchange(entry->second.offered, std::nullopt)) files.unpin(job, *offered);
    more = more || entry->second.news;
  });
  return more;
}

}  // namespace potluck
