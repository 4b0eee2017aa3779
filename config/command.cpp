#include "config/command.hpp"

#include <algorithm>
#include <array>

#include "config/bad_input.hpp"

namespace potluck::config {
namespace {

constexpr std::array<std::string_view, 10> operators{">", ">>", "<", "|", "||", "&&", "2>", "2>>", "2>&1", "&>"};

void append(std::vector<Pattern>& patterns, const std::vector<Pattern>& more) {
  patterns.insert(patterns.end(), more.begin(), more.end());
}

std::vector<Pattern> shell_running(Pattern script) {
  return {Pattern::literal("/bin/sh"), Pattern::literal("-c"), Pattern::literal("--"), std::move(script)};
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
  if (words.front().find('=') < words.front().find_first_of("/{")) {
    throw BadInput("several words are run as they are, so {0} would be the program; use --env {0}",
                   cited(words.front()));
  }
  // In `sh -c {}` the values are meant to be the lines.
  const std::size_t script = find_script(words);
  const ShellLine line = read_shell_line(script < words.size() && words[script] != "{}" ? words[script] : "", sources);
  Command command{.variables = line.variables, .mentions = line.mentions};
  for (std::size_t position = 0; position < words.size(); ++position) {
    if (position == script && !line.script.empty()) {
      command.words.push_back(Pattern::literal(line.script));
      continue;
    }
    const std::vector<Pattern> patterns = parse_word(words[position], sources);
    append(command.words, patterns);
    append(command.mentions.words, patterns);
  }
  command.mentions.programs.push_back(command.words.front());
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
  if (!line.needs_shell) return {.words = line.mentions.words, .mentions = line.mentions};
  return {shell_running(Pattern::literal(line.script)), line.variables, line.mentions};
}

}  // namespace

Command parse_command(std::span<const std::string> words, SourceCount sources) {
  if (words.empty()) {
    if (sources.value_or(0) == 0) throw BadInput("there is no command; try `potluck run echo ::: hello world`");
    return {.words = shell_running(parse_pattern("{}", sources)), .values_are_lines = true};
  }
  Command command = words.size() == 1 ? parse_line(words.front(), sources) : parse_words(words, sources);
  if (sources > 0U) append(command.mentions.words, parse_word("{}", sources));
  return command;
}

}  // namespace potluck::config
