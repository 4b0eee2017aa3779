#include "config/command.hpp"

#include <algorithm>

#include "config/bad_input.hpp"
#include "config/shell_line.hpp"
#include "config/sources.hpp"
#include "protocol/launch.hpp"
#include "testbed/real/process.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {
namespace {

using Words = std::vector<std::string>;

std::vector<Launch> launches(const Words& line) {
  JobSpec spec;
  const auto first_source = std::ranges::find_if(line, config::is_source_marker);
  config::append_sources(spec.sources, {first_source, line.end()}, false, nullptr);
  const config::Command command = config::parse_command({line.begin(), first_source}, spec.sources.size());
  spec.words = command.words;
  spec.environment = command.variables;
  std::vector<Launch> all;
  for (Task task{1}; task <= Task{task_count(spec)}; task = successor(task))
    all.push_back(prepare_launch(spec, task, first_attempt, "n"));
  return all;
}

// Words between bars, tasks between semicolons.
std::string commands(const Words& line) {
  Words all;
  for (const Launch& launch : launches(line)) all.push_back(join(launch.words, "|"));
  return join(all, "; ");
}

Bytes printed_by(Words command, const Bytes& value) {
  command.insert(command.end(), {":::", value});
  const Launch launch = launches(command).at(0);
  return testbed::output_of({.words = launch.words, .environment = launch.environment});
}

std::string complaint(const Words& line) {
  try {
    return "accepted: " + commands(line);
  } catch (const BadInput& error) {
    return error.what();
  }
}

std::string names_in(const std::string& line) {
  Words names;
  for (const Pattern& word : config::read_shell_line(line, std::nullopt).mentions.words)
    names.push_back(expand(word, {}, Task{1}));
  return join(names, "|");
}

TEST_CASE("sources cross, the last fastest, or pair") {
  CHECK(commands({"e", ":::", "a", "b", ":::", "1", "2"}) == "e|a|1; e|a|2; e|b|1; e|b|2");
  CHECK(commands({"e", ":::", "a", "b", ":::+", "1", "2", ":::", "x", "y"}) == "e|a|1|x; e|a|1|y; e|b|2|x; e|b|2|y");
  CHECK(commands({"e", "{2}-{1}", "<{}>", "{#}", ":::", "a", ":::", "b"}) == "e|b-a|<a b>|1");
}

TEST_CASE("placeholders take paths apart") {
  const auto parts = [](const std::string& value) {
    return commands({"e", "{.}", "{/}", "{//}", "{/.}", ":::", value});
  };
  CHECK(parts("a/b.c/d.tar.gz") == "e|a/b.c/d.tar|d.tar.gz|a/b.c|d.tar");
  CHECK(parts("b.c/plain") == "e|b.c/plain|plain|b.c|plain");
  CHECK(parts("f.txt") == "e|f|f.txt|.|f");
  CHECK(parts("/f") == "e|/f|f|/|f");
}

TEST_CASE("other braces are left alone, and values are then appended") {
  CHECK(commands({"awk", "{print $1}", "{0}", "{a,b}", ":::", "x"}) == "awk|{print $1}|{0}|{a,b}|x");
  CHECK(printed_by({"f() { printf %s \"${1}\"; }; f"}, "v") == "v");
}

TEST_CASE("a line that needs no shell gets none") {
  CHECK(commands({"gzip -9 'my {}'", ":::", "a b"}) == "gzip|-9|my a b");
  for (const char* line : {"a | b", "exit 3", "X=1 a", "a $HOME", "a *", "a > b", "cd x", "a # b"}) {
    CHECK(commands({line}).starts_with("/bin/sh|-c|"));
  }
}

TEST_CASE("F2: a value is data wherever its placeholder stands") {
  const Words values{"plain",      "",      "a  b", "it's", "\"q\"", "$(echo run)", "`echo run`",
                     "; echo run", "a\nb",  "*",    "-n",   "\\",    "$HOME",       "'; echo run; '",
                     "\xff\xfe",   "[a,b]", "{}"};
  const std::vector<Words> forms{
      {"printf '<%s>' {}"},
      {"printf '<%s>' {} | cat"},
      {"printf %s \"<{}>\" | cat"},
      {"printf %s '<{}>' | cat"},
      {"printf '<%s>' | head -c0; printf '<%s>'"},
      {"printf %s \"$(printf '<%s>' {})\""},
      {"printf %s \"$(printf %s \"<{}>\")\""},
      {"printf %s \"`printf %s '<{}>'`\""},
      {"true # it's a comment\nprintf '<%s>' {}"},
      {"v={}; printf %s \"<${unset:-$v}>\""},
      {"printf %s \"<${unset:-{}}>\""},
      {"head -c -1 <<END\n<{}>\nEND"},
      {"sh", "-c", "printf '<%s>' {}"},
      {"env", "A=1", "bash", "-eo", "pipefail", "-c", "printf %s '<{}>' | cat"},
      {"sh -c 'printf \"<%s>\" \"$1\"' sh {}"},
      {"xargs", "sh", "-c", "printf '<%s>' {}"},
      {"printf", "<%s>", "{}"},
  };
  for (const Words& form : forms) {
    for (const Bytes& value : values) {
      INFO(join(form, " "));
      CHECK(printed_by(form, value) == "<" + value + ">");
    }
  }
  CHECK(printed_by({"echo $(({} * 2))"}, "21") == "42\n");
  CHECK(printed_by({R"(printf %s "\{}" ${} \{})"}, "v") == "\\v$v{}");
}

TEST_CASE("with no command, or a shell and nothing else, each value is a line") {
  CHECK(printed_by({}, "echo a | tr a b") == "b\n");
  CHECK(printed_by({"bash", "-c", "{}"}, "echo a | tr a b") == "b\n");
}

TEST_CASE("the words of a line are found, but not what it writes or computes") {
  CHECK(names_in("sort <in.txt 'my file' >out.txt 2>&1 | cut -f1 \"$x\" *.c") == "sort|in.txt|my file|2|cut|-f1");
  CHECK(names_in("A=1 ./go x; if test -f y; then cat $(head z); fi") == "./go|x|test|-f|y|cat|head|z");
}

TEST_CASE("habits that would mean something else are refused with the form that works") {
  CHECK_CONTAINS(complaint({"gzip", "{}", ">", "out", ":::", "a"}), "one shell line: 'gzip {} > out'");
  CHECK_CONTAINS(complaint({"echo", "{%}", ":::", "a"}), "{#}");
  CHECK_CONTAINS(complaint({"echo", "{= s/a/b/ =}", ":::", "a"}), "shell line");
  CHECK_CONTAINS(complaint({"echo", "{2}", ":::", "a"}), "{2} needs 2 sources");
  CHECK_CONTAINS(complaint({"echo", "{}"}), "nothing fills {}");
  CHECK_CONTAINS(complaint({"e", ":::", "a", "b", ":::+", "1"}), "pairs 1 value with 2");
  CHECK_CONTAINS(complaint({"cat <<'E'\n{}\nE", ":::", "a"}), "quoted here-document");
  CHECK_CONTAINS(complaint({join(Words(1000, "("), " ")}), "nests");
  CHECK_CONTAINS(complaint({"sh -c 'echo {}'", ":::", "a"}), "second shell");
  CHECK_CONTAINS(complaint({"ls | xargs bash -ec \"cat {}\" >out", ":::", "a"}), "second shell");
  CHECK_CONTAINS(complaint({"echo", "{-1}", ":::", "a"}), "write {1}");
  CHECK_CONTAINS(complaint({"X=1", "printenv", "X"}), "--env 'X=1'");
  CHECK_CONTAINS(complaint({}), "no command");
}

}  // namespace
}  // namespace potluck::test
