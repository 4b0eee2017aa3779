#include "config/sources.hpp"

#include "config/bad_input.hpp"
#include "protocol/launch.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

using namespace std::string_literals;

std::string values_in(Source source) {
  const JobSpec spec{.sources = {std::move(source)}};
  std::string all;
  for (Task task{1}; task <= Task{task_count(spec)}; task = successor(task))
    all += "[" + values_of(spec, task).at(0) + "]";
  return all;
}

std::string lines(const Bytes& bytes) { return values_in(config::parse_value_list(bytes, false, "list")); }

TEST_CASE("F3: a list gives the same tasks however it was saved") {
  for (const Bytes& bytes : {"a b\né\n"s, "a b\né"s, "a b\r\né\r\n"s, "a b\ré\r"s, "a b\né\n\n \n\r\n"s,
                             "\xef\xbb\xbf"s + "a b\r\né\r\n\r\n", "\xff\xfe\x61\0 \0b\0\r\0\n\0\xe9\0\r\0\n\0"s,
                             "\xfe\xff\0a\0 \0b\0\n\0\xe9"s}) {
    CHECK(lines(bytes) == "[a b][é]");
  }
}

TEST_CASE("F2: what is inside a list stays as it is") {
  CHECK(lines(" a \n\n\xff\nz \n") == "[ a ][][\xff][z ]");
  CHECK(lines("\n\n").empty());
  CHECK(values_in(config::parse_value_list("a\nb\0\0c\r\0"s, true, "list")) == "[a\nb][][c\r]");
}

TEST_CASE("a list that cannot be right is refused") {
  CHECK_THROWS_WITH_AS(lines("a\0b\0"s), doctest::Contains("add -0"), BadInput);
  CHECK_THROWS_WITH_AS(lines("a\n" + Bytes(200'000, 'x')), doctest::Contains("value 2"), BadInput);
}

TEST_CASE("arrays count, pad and step") {
  CHECK(values_in(config::parse_array("0-2")) == "[0][1][2]");
  CHECK(values_in(config::parse_array("098-100")) == "[098][099][100]");
  CHECK(values_in(config::parse_array("1-25:10")) == "[1][11][21]");
  for (const char* text : {"5", "5-1", "a-b", "1-5:0", "1-2-3", "-1-5", "0-18446744073709551615"}) {
    CHECK_THROWS_AS(config::parse_array(text), BadInput);
  }
}

}  // namespace
}  // namespace potluck::test
