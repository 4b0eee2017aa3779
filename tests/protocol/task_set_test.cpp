#include "protocol/task_set.hpp"

#include <algorithm>
#include <set>

#include "protocol/limits.hpp"
#include "protocol/random.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

using Model = std::set<Task>;

std::pair<TaskSet, Model> draw(Random& random) {
  std::pair<TaskSet, Model> both;
  for (auto count = random.below(40); count > 0; --count) {
    const Task task{static_cast<std::uint32_t>(1 + random.below(48))};
    both.first.add(task);
    both.second.insert(task);
  }
  return both;
}

void check_same(const TaskSet& set, const Model& model) {
  REQUIRE(std::ranges::equal(set.tasks(), model));
  REQUIRE(set.size() == model.size());
  REQUIRE(TaskSet::from_ranges({set.ranges().begin(), set.ranges().end()}) == set);  // So none touch.
}

TEST_CASE("task sets behave as sets do") {
  Random random(7);
  for (int round = 0; round < 2000; ++round) {
    auto [set, model] = draw(random);
    const auto [other, other_model] = draw(random);
    Model both;
    Model only;
    for (const Task task : model) (other_model.contains(task) ? both : only).insert(task);
    check_same(set & other, both);
    check_same(set - other, only);
    model.insert(other_model.begin(), other_model.end());
    check_same(set += other, model);

    const auto count = static_cast<std::uint32_t>(random.below(model.size() + 1));
    const bool low = round % 2 == 0;
    Model taken;
    while (taken.size() < count) taken.insert(model.extract(low ? model.begin() : std::prev(model.end())));
    check_same(low ? set.take_lowest(count) : set.take_highest(count), taken);
    check_same(set, model);
  }
}

TEST_CASE("a billion tasks are one range") {
  TaskSet set = TaskSet::first(limits::tasks);
  CHECK(set.ranges().size() == 1);
  set.remove(Task{5});
  CHECK(set.first_absent_from(Task{1}) == Task{5});
  CHECK(set.take_highest(limits::tasks).size() == limits::tasks - 1);
  CHECK(set.empty());
}

TEST_CASE("ranges from a peer are checked") {
  CHECK(!TaskSet::from_ranges({{0, 2}}));
  CHECK(!TaskSet::from_ranges({{3, 3}}));
  CHECK(!TaskSet::from_ranges({{5, 9}, {1, 2}}));
  CHECK(!TaskSet::from_ranges({{1, UINT32_MAX}}));
}

}  // namespace
}  // namespace potluck::test
