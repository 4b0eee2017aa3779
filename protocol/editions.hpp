// Which result each task has, in little space. Two ledgers, or a ledger and a client, compare these to find
// what one of them lacks or has from another attempt.
#pragma once

#include <vector>

#include "protocol/result.hpp"
#include "protocol/task_set.hpp"

namespace potluck {

struct Edition {
  Stamp stamp;
  TaskSet tasks;
};

struct Editions {
  std::vector<Edition> list;  // No task is in two.

  void put(Task task, const Stamp& stamp);
  [[nodiscard]] bool has(Task task, const Stamp& stamp) const;

  // The tasks whose results have this grade or a worse one.
  [[nodiscard]] TaskSet from(Grade grade) const;

  // The tasks for which `other` has no result, or another one.
  [[nodiscard]] TaskSet beyond(const Editions& other) const;
};

}  // namespace potluck
