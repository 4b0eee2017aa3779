// The laws by which two ledgers come to agree.

#include "protocol/note.hpp"

#include <algorithm>
#include <map>

#include "protocol/codec.hpp"
#include "protocol/editions.hpp"
#include "protocol/limits.hpp"
#include "protocol/random.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

using Stamps = std::map<Task, Stamp>;

std::uint32_t up_to(std::uint32_t most, Random& random) { return static_cast<std::uint32_t>(random.below(most + 1)); }

Note merged(Note one, const Note& other) {
  one.absorb(other);
  return one;
}

// From few values, so that two notes often speak of the same attempt. Each keeper goes by its own clock.
Note draw_note(Random& random) {
  Note note{Task{1}, Attempt{1 + up_to(2, random)}, RequestId{up_to(2, random)}, Attempt{up_to(2, random)}};
  if (random.below(2) == 0) note.checkpoint = {up_to(2, random), Content::of(std::to_string(up_to(2, random)))};
  for (std::uint32_t count = up_to(4, random); count > 0; --count) {
    note.absorb({.setbacks = {{.attempt = Attempt{1 + up_to(2, random)},
                               .node = {.low = up_to(1, random)},
                               .when = WallTime(1s * up_to(1, random)),
                               .cause = static_cast<Setback::Cause>(up_to(4, random))}}});
  }
  return note;
}

std::pair<Editions, Stamps> draw_editions(Random& random) {
  std::pair<Editions, Stamps> both;
  for (std::uint32_t count = up_to(30, random); count > 0; --count) {
    const Task task{1 + up_to(11, random)};
    const Stamp stamp{Reign{up_to(1, random)}, up_to(1, random), static_cast<Grade>(up_to(2, random))};
    both.first.put(task, stamp);
    both.second[task] = stamp;
  }
  return both;
}

TEST_CASE("notes that have absorbed each other are equal, whatever the order") {
  Random random(1);
  for (int round = 0; round < 1000; ++round) {
    const Note a = draw_note(random);
    const Note b = draw_note(random);
    const Note c = draw_note(random);
    REQUIRE((encode(merged(a, b)) == encode(merged(b, a))));
    REQUIRE((encode(merged(merged(a, b), c)) == encode(merged(a, merged(b, c)))));
  }
}

TEST_CASE("a note says whether it has changed, and absorbing again changes nothing") {
  Random random(2);
  for (int round = 0; round < 1000; ++round) {
    const Note before = draw_note(random);
    const Note other = draw_note(random);
    Note note = before;
    const bool changed = note.absorb(other);
    REQUIRE(changed == (encode(note) != encode(before)));
    REQUIRE(!note.absorb(other));
    REQUIRE(!note.absorb(before));
    REQUIRE(std::ranges::is_sorted(note.setbacks, {}, &Setback::attempt));
  }
}

TEST_CASE("a full history keeps the latest setbacks, and those before a retry do not count") {
  Note note;
  for (std::uint32_t attempt = 1; attempt <= limits::setbacks + 5; ++attempt) {
    note.absorb({.setbacks = {{.attempt = Attempt{attempt}}}});
  }
  CHECK(note.setbacks.size() == limits::setbacks);
  CHECK(note.setbacks.front().attempt == Attempt{6});
  CHECK(!note.absorb({.setbacks = {{.attempt = Attempt{2}}}}));
  note.absorb({.forgiven = Attempt{limits::setbacks + 2}});
  CHECK(note.setbacks_by(Setback::Cause::node_died).size() == 3);
  CHECK(note.setbacks_by(Setback::Cause::failed).empty());
}

TEST_CASE("editions answer as a table of each task's stamp would") {
  Random random(3);
  for (int round = 0; round < 300; ++round) {
    const auto [ours, our_stamps] = draw_editions(random);
    const auto [theirs, their_stamps] = draw_editions(random);
    TaskSet differing;
    TaskSet unsuccessful;
    for (const auto& [task, stamp] : our_stamps) {
      const bool shared = their_stamps.contains(task) && their_stamps.at(task) == stamp;
      REQUIRE(theirs.has(task, stamp) == shared);
      if (!shared) differing.add(task);
      if (stamp.grade != Grade::succeeded) unsuccessful.add(task);
    }
    REQUIRE(ours.beyond(theirs) == differing);
    REQUIRE(ours.from(Grade::failed) == unsuccessful);
    std::size_t listed = 0;
    for (const Edition& edition : ours.list) {
      REQUIRE(!edition.tasks.empty());
      listed += edition.tasks.size();
    }
    REQUIRE(listed == our_stamps.size());
  }
}

}  // namespace
}  // namespace potluck::test
