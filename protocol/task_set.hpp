#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "protocol/ids.hpp"

namespace potluck {

// A set of task numbers, stored as ranges: a million consecutive tasks take eight bytes.
class TaskSet {
 public:
  struct Range {
    std::uint32_t begin;
    std::uint32_t end;  // One past the last.
    friend bool operator==(const Range&, const Range&) = default;
  };

  TaskSet() = default;
  explicit TaskSet(Task task) { add(task); }
  static TaskSet first(std::uint32_t count);  // Tasks 1 to `count`.

  // Nothing unless the ranges ascend, are not empty, do not touch, and hold only possible tasks.
  static std::optional<TaskSet> from_ranges(std::vector<Range> ranges);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] std::span<const Range> ranges() const { return ranges_; }
  [[nodiscard]] bool contains(Task task) const { return first_absent_from(task) != task; }
  [[nodiscard]] Task first_absent_from(Task task) const;
  [[nodiscard]] Task lowest() const { return Task{ranges_.front().begin}; }

  // Every member. For small sets only.
  [[nodiscard]] std::vector<Task> tasks() const;

  void add(Task task);
  void remove(Task task);
  TaskSet take_lowest(std::uint32_t count);
  TaskSet take_highest(std::uint32_t count);

  TaskSet& operator+=(const TaskSet& other);
  TaskSet& operator-=(const TaskSet& other);
  friend TaskSet operator-(TaskSet one, const TaskSet& other) {
    one -= one & other;  // Costs by the smaller set.
    return one;
  }
  friend TaskSet operator&(const TaskSet& one, const TaskSet& other) { return intersect(one, other); }
  friend bool operator==(const TaskSet&, const TaskSet&) = default;

 private:
  static TaskSet intersect(const TaskSet& one, const TaskSet& other);
  [[nodiscard]] std::vector<Range>::const_iterator first_ending_after(std::uint32_t number) const;
  void add(Range range);
  void append(Range range);  // It begins no earlier than the last.
  void remove(Range range);

  std::vector<Range> ranges_;
  std::uint32_t size_ = 0;
};

// Visits the entries of a map by task that concern `tasks`, as iterators. The visitor may erase its own.
template <class Map, class Visit>
void for_each_among(Map& map, const TaskSet& tasks, Visit visit) {
  if (map.empty()) return;
  for (const TaskSet::Range range : tasks.ranges()) {
    for (auto entry = map.lower_bound(Task{range.begin}); entry != map.end() && entry->first < Task{range.end};) {
      visit(entry++);
    }
  }
}

}  // namespace potluck
