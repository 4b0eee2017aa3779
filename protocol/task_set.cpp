#include "protocol/task_set.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {
namespace {

// Each range that is added or removed by itself moves all those after it.
constexpr std::size_t few_ranges = 8;

std::uint32_t length(TaskSet::Range range) { return range.end - range.begin; }
TaskSet::Range range_of(Task task) { return {std::to_underlying(task), std::to_underlying(task) + 1}; }

}  // namespace

TaskSet TaskSet::first(std::uint32_t count) {
  TaskSet set;
  if (count > 0) set.add(Range{1, count + 1});
  return set;
}

std::optional<TaskSet> TaskSet::from_ranges(std::vector<Range> ranges) {
  TaskSet set;
  std::uint32_t previous_end = 0;
  for (const Range range : ranges) {
    if (range.begin <= previous_end || range.end <= range.begin || range.end > limits::tasks + 1) return std::nullopt;
    previous_end = range.end;
    set.size_ += length(range);
  }
  set.ranges_ = std::move(ranges);
  return set;
}

std::vector<TaskSet::Range>::const_iterator TaskSet::first_ending_after(std::uint32_t number) const {
  return std::ranges::upper_bound(ranges_, number, {}, &Range::end);
}

Task TaskSet::first_absent_from(Task task) const {
  const auto range = first_ending_after(std::to_underlying(task));
  return range != ranges_.end() && Task{range->begin} <= task ? Task{range->end} : task;
}

std::vector<Task> TaskSet::tasks() const {
  std::vector<Task> all;
  all.reserve(size_);
  for (const Range range : ranges_) {
    for (std::uint32_t number = range.begin; number < range.end; ++number) all.push_back(Task{number});
  }
  return all;
}

void TaskSet::add(Task task) { add(range_of(task)); }
void TaskSet::remove(Task task) { remove(range_of(task)); }

void TaskSet::add(Range range) {
  const auto from = std::ranges::lower_bound(ranges_, range.begin, {}, &Range::end);
  auto to = from;
  for (; to != ranges_.end() && to->begin <= range.end; ++to) {
    range = {std::min(range.begin, to->begin), std::max(range.end, to->end)};
    size_ -= length(*to);
  }
  size_ += length(range);
  if (from == to) {
    ranges_.insert(from, range);
  } else {
    *from = range;
    ranges_.erase(from + 1, to);
  }
}

void TaskSet::remove(Range range) {
  const auto from = first_ending_after(range.begin);
  auto to = from;
  for (; to != ranges_.end() && to->begin < range.end; ++to) size_ -= length(*to);
  if (from == to) return;
  const Range before{from->begin, range.begin};
  const Range after{range.end, (to - 1)->end};
  ranges_.erase(from, to);
  if (before.begin < before.end) add(before);
  if (after.begin < after.end) add(after);
}

TaskSet TaskSet::take_lowest(std::uint32_t count) {
  TaskSet taken;
  for (auto range = ranges_.begin(); range != ranges_.end() && taken.size_ < count; ++range) {
    taken.append(Range{range->begin, range->begin + std::min(length(*range), count - taken.size_)});
  }
  *this -= taken;
  return taken;
}

TaskSet TaskSet::take_highest(std::uint32_t count) {
  TaskSet taken;
  for (auto range = ranges_.rbegin(); range != ranges_.rend() && taken.size_ < count; ++range) {
    taken.ranges_.push_back({range->end - std::min(length(*range), count - taken.size_), range->end});
    taken.size_ += length(taken.ranges_.back());
  }
  std::ranges::reverse(taken.ranges_);
  *this -= taken;
  return taken;
}

TaskSet& TaskSet::operator+=(const TaskSet& other) {
  if (&other == this) return *this;
  if (other.ranges_.size() <= few_ranges) {
    for (const Range range : other.ranges_) add(range);
    return *this;
  }
  std::vector<Range> all;
  std::ranges::merge(ranges_, other.ranges_, std::back_inserter(all), {}, &Range::begin, &Range::begin);
  *this = {};
  for (const Range range : all) append(range);
  return *this;
}

TaskSet& TaskSet::operator-=(const TaskSet& other) {
  if (&other == this) return *this = {};
  if (other.ranges_.size() <= few_ranges) {
    for (const Range range : other.ranges_) remove(range);
    return *this;
  }
  TaskSet rest;
  for (Range range : ranges_) {
    for (auto cut = other.first_ending_after(range.begin); cut != other.ranges_.end() && cut->begin < range.end;
         ++cut) {
      if (range.begin < cut->begin) rest.append({range.begin, cut->begin});
      range.begin = cut->end;
    }
    if (range.begin < range.end) rest.append(range);
  }
  return *this = std::move(rest);
}

void TaskSet::append(Range range) {
  if (ranges_.empty() || ranges_.back().end < range.begin) ranges_.push_back({range.begin, range.begin});
  const std::uint32_t end = std::max(ranges_.back().end, range.end);
  size_ += end - std::exchange(ranges_.back().end, end);
}

TaskSet TaskSet::intersect(const TaskSet& one, const TaskSet& other) {
  const bool one_is_shorter = one.ranges_.size() < other.ranges_.size();
  const TaskSet& longer = one_is_shorter ? other : one;
  TaskSet both;
  for (const Range range : (one_is_shorter ? one : other).ranges_) {
    for (auto match = longer.first_ending_after(range.begin); match != longer.ranges_.end() && match->begin < range.end;
         ++match) {
      both.append(Range{std::max(range.begin, match->begin), std::min(range.end, match->end)});
    }
  }
  return both;
}

}  // namespace potluck
