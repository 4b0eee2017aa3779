// Reads a line for `sh` just far enough to put values into it safely and to see what it names.
//
// A value is never pasted into the line. Each placeholder becomes a reference to an environment variable,
// quoted to suit where it stands, so no value can be taken for shell syntax, even if this reader errs.
#pragma once

#include <span>
#include <vector>

#include "config/placeholders.hpp"

namespace potluck::config {

// What a command says about files and values.
struct Mentions {
  std::vector<Pattern> words;      // Unquoted. Any of them may name a file.
  std::vector<Pattern> programs;   // Those that begin commands, other than the shell's own.
  std::vector<Pattern> read;       // Those after `<` or `>>`.
  std::vector<Pattern> written;    // After `>`, and not among the words.
  std::vector<Pattern> wildcards;  // With `*`, `?`, `[` or `~`, and not among the words.
  std::vector<Pattern> numbers;    // Values used in arithmetic, where some shells would evaluate them.
};

struct ShellLine {
  Bytes script;
  std::vector<Variable> variables;
  Mentions mentions;
  bool needs_shell = false;  // If not, running its words does the same.
};

ShellLine read_shell_line(std::string_view line, SourceCount sources);

// Where LINE stands in `bash -c LINE`, or `timeout 5 sh -c LINE`. Past the end if there is no such word.
std::size_t find_script(std::span<const std::string> words);

}  // namespace potluck::config
