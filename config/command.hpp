// The user's command, as patterns.
#pragma once

#include <span>

#include "config/shell_line.hpp"

namespace potluck::config {

struct Command {
  std::vector<Pattern> words;
  std::vector<Variable> variables;  // Carry values into shell lines.
  Mentions mentions;
  bool values_are_lines = false;  // The last word is then each task's line.
};

// Several words are run as they are, one is a line for `sh`, and with none each value is such a line.
// Values are appended to a command that has no placeholder.
Command parse_command(std::span<const std::string> words, SourceCount sources);

}  // namespace potluck::config
