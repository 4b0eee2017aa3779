// Reads a line for `sh` just far enough to put values into it safely and to see what it names.
//
// A value is never pasted into the line. Each placeholder becomes a reference to an environment variable,
// quoted to suit where it stands, so no value can be taken for shell syntax, even if this reader errs.
#pragma once

#include <vector>

#include "config/placeholders.hpp"

namespace potluck::config {

struct ShellLine {
  Bytes script;
  std::vector<Variable> variables;
  std::vector<Pattern> words;     // Unquoted. Not those that the shell must compute, nor targets of `>`.
  std::vector<Pattern> programs;  // The words that begin commands, other than the shell's own.
  std::vector<Pattern> numbers;   // Values used in arithmetic, where some shells would evaluate them.
  bool needs_shell = false;       // If not, running `words` does the same.
};

ShellLine read_shell_line(std::string_view line, SourceCount sources);

}  // namespace potluck::config
