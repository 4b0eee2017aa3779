#include "protocol/editions.hpp"

#include <algorithm>

namespace potluck {

void Editions::put(Task task, const Stamp& stamp) {
  bool placed = false;
  for (Edition& edition : list) {
    placed = placed || edition.stamp == stamp;
    edition.stamp == stamp ? edition.tasks.add(task) : edition.tasks.remove(task);
  }
  std::erase_if(list, [](const Edition& edition) { return edition.tasks.empty(); });
  if (!placed) list.push_back({stamp, TaskSet(task)});
}

bool Editions::has(Task task, const Stamp& stamp) const {
  const auto found = std::ranges::find(list, stamp, &Edition::stamp);
  return found != list.end() && found->tasks.contains(task);
}

TaskSet Editions::from(Grade grade) const {
  TaskSet tasks;
  for (const Edition& edition : list) {
    if (edition.stamp.grade >= grade) tasks += edition.tasks;
  }
  return tasks;
}

TaskSet Editions::beyond(const Editions& other) const {
  TaskSet tasks;
  for (const Edition& edition : list) {
    const auto same = std::ranges::find(other.list, edition.stamp, &Edition::stamp);
    tasks += same == other.list.end() ? edition.tasks : edition.tasks - same->tasks;
  }
  return tasks;
}

}  // namespace potluck
