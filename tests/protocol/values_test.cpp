#include "protocol/result.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

File link(Bytes path, Bytes target) {
  return {.path = std::move(path), .kind = FileKind::link, .content = Content::of(std::move(target))};
}

bool escapes(const std::vector<File>& files) { return find_escape(files).has_value(); }

TEST_CASE("F4: names that lead out of a directory are refused") {
  for (const char* path : {"../x", "/etc/passwd", "a/../../x", "a//b", "./a", "", "a/"})
    CHECK(escapes({{.path = path}}));
  CHECK(escapes({{.path = Bytes("a\0b", 3)}}));
  CHECK(escapes({link("a", "/etc")}));
  CHECK(escapes({link("d/a", "../../x")}));
  CHECK(escapes({link("d/up", ".."), link("out", "d/up/..")}));
  CHECK(escapes({link("a", "b"), {.path = "a/file"}}));
  CHECK(escapes({{.path = "a/file"}, link("a", "b")}));
  CHECK(escapes({link("a", "b"), {.path = "a"}}));
  CHECK(
      !escapes({{.path = "d", .kind = FileKind::directory}, link("d/a", "../..x"), {.path = "..x"}, link("b", "d/a")}));
}

TEST_CASE("F10: a missing output fails the task, and says what it did make") {
  Result result{.files = {{.path = "resutl.txt"}}};
  vet(result, std::vector<Bytes>{"result.txt"});
  CHECK(!result.succeeded());
  CHECK(result.problem == "it did not make its output 'result.txt'; it made 'resutl.txt'");
}

TEST_CASE("F2: control characters and stray bytes are shown as escapes") {
  CHECK(printable("a\nb\t\x1b[31m\xff é \xc2\x9b") == "a\\nb\\t\\x1b[31m\\xff é \\xc2\\x9b");
  CHECK(harmless("\x1b[1;31mred\x1b[0m\r\né\x1b]0;title\a\x1b[2J\xc2\x9b") ==
        "\x1b[1;31mred\x1b[0m\r\né\\x1b]0;title\\x07\\x1b[2J\\xc2\\x9b");
  CHECK(is_utf8("é€"));
  CHECK(!is_utf8("\xed\xa0\x80"));
  CHECK(!is_utf8("\xc3"));
}

TEST_CASE("durations need units") {
  CHECK(parse_duration("90s") == 90s);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("250 ms") == 250ms);
  CHECK(parse_duration("0") == 0s);
  for (const char* text : {"", "5", "-1s", "s", "1x", "infs", "nans", "99999999d"}) CHECK(!parse_duration(text));
}

TEST_CASE("a prefix stands for the jobs that start with it") {
  const JobId job = job_id_from_entropy(0x0123456789abcdef);
  const std::string id = to_string(job);
  for (std::size_t length = 1; length <= id.size(); ++length)
    CHECK(jobs_starting_with(id.substr(0, length))->contains(job));
  CHECK(jobs_starting_with(id)->first == jobs_starting_with(id)->last);
  CHECK(!jobs_starting_with("z")->contains(job));
  CHECK(!jobs_starting_with("last"));
  CHECK(!jobs_starting_with(""));
}

}  // namespace
}  // namespace potluck::test
