#include "config/command.hpp"

#include <algorithm>
#include <array>

#include "config/bad_input.hpp"
#include "config/shell_line.hpp"

namespace potluck::config {
namespace {

constexpr std::array<std::string_view, 5> shells{"sh", "bash", "dash", "ksh", "zsh"};
constexpr std::array<std::string_view, 7> wrappers{"env", "nice", "nohup", "setsid", "stdbuf", "time", "timeout"};
constexpr std::array<std::string_view, 10> operators{">", ">>", "<", "|", "||", "&&", "2>", "2>>", "2>&1", "&>"};

bool names_one_of(std::string_view word, std::span<const std::string_view> programs) {
  return std::ranges::find(programs, word.substr(word.rfind('/') + 1)) != programs.end();
}

void append(std::vector<Pattern>& patterns, const std::vector<Pattern>& more) {
  patterns.insert(patterns.end(), more.begin(), more.end());
}

Pattern add_shell_line(Command& command, const ShellLine& line) {
  command.variables = line.variables;
  command.numbers = line.numbers;
  append(command.names, line.words);
  append(command.programs, line.programs);
  return Pattern::literal(line.script);
}

std::vector<Pattern> shell_running(Pattern script) {
  return {Pattern::literal("/bin/sh"), Pattern::literal("-c"), Pattern::literal("--"), std::move(script)};
}

// Where the line stands in `bash -c LINE`, or past the end.
std::size_t find_script(std::span<const std::string> words) {
  const auto candidates = words.first(names_one_of(words.front(), wrappers) ? words.size() : 1);
  auto position = static_cast<std::size_t>(
      std::ranges::find_if(candidates, [](const std::string& word) { return names_one_of(word, shells); }) -
      words.begin());
  if (position == candidates.size()) return words.size();
  bool takes_line = false;
  for (++position; position < words.size() && words[position].starts_with('-'); ++position) {
    if (words[position].starts_with("--")) continue;
    takes_line = takes_line || words[position].contains('c');
    if (words[position].contains('o')) ++position;  // As in `-o pipefail`.
  }
  return takes_line ? position : words.size();
}

void refuse_lone_operators(std::span<const std::string> words) {
  const auto lone = std::ranges::find_first_of(words, operators);
  if (lone == words.end()) return;
  throw BadInput(
      "several words are run as they are, so {} would reach the program as an argument. Quote the whole "
      "command as one shell line: {}",
      cited(*lone), cited(join(words, " ")));
}

Command parse_words(std::span<const std::string> words, SourceCount sources) {
  if (sources) refuse_lone_operators(words);
  Command command;
  const std::size_t script = find_script(words);
  for (std::size_t position = 0; position < words.size(); ++position) {
    if (position == script) {
      command.words.push_back(add_shell_line(command, read_shell_line(words[position], sources)));
      continue;
    }
    const std::vector<Pattern> patterns = parse_word(words[position], sources);
    append(command.words, patterns);
    append(command.names, patterns);
  }
  command.programs.push_back(command.words.front());
  if (command.variables.empty() && std::ranges::all_of(command.words, &Pattern::is_literal) && sources > 0U) {
    append(command.words, parse_word("{}", sources));
  }
  return command;
}

Command parse_line(const std::string& text, SourceCount sources) {
  if (text.find_first_not_of(" \t\n") == std::string::npos) throw BadInput("the command is empty");
  ShellLine line = read_shell_line(text, sources);
  if (line.variables.empty() && sources > 0U) {
    line = read_shell_line(text.substr(0, text.find_last_not_of('\n') + 1) + " {}", sources);
    if (line.variables.empty()) throw BadInput("the line ends in a comment; write {{}} where the values go");
  }
  if (!line.needs_shell) return {.words = line.words, .names = line.words, .programs = line.programs};
  Command command;
  command.words = shell_running(add_shell_line(command, line));
  return command;
}

}  // namespace

Command parse_command(std::span<const std::string> words, SourceCount sources) {
  if (words.empty()) {
    if (sources.value_or(0) == 0) throw BadInput("there is no command; try `potluck run echo ::: hello world`");
    return {.words = shell_running(parse_pattern("{}", sources)), .values_are_lines = true};
  }
  Command command = words.size() == 1 ? parse_line(words.front(), sources) : parse_words(words, sources);
  if (sources > 0U) append(command.names, parse_word("{}", sources));
  return command;
}

}  // namespace potluck::config
