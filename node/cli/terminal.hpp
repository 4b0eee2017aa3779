// Talking to the user: data on stdout, everything else on stderr.
#pragma once

#include <string>
#include <vector>

#include "protocol/time.hpp"

namespace potluck::cli {

void print(std::string_view data);  // Buffered until `flush`, or until something goes to stderr.
void print_error_stream(std::string_view data);
void flush();

// One line on stderr, under the program's name.
void say(std::string_view message);

// Shown on a terminal, below everything else, until the next call or the next output.
void show_progress(std::string_view line);
bool progress_is_visible();
std::size_t terminal_width();

// Cells are made printable. The first row is the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);

std::string local_time(WallTime time);

// From here on SIGINT, SIGTERM and SIGPIPE end the command by way of Interrupted, and not at once.
// A command that has things to clear up can ask the same of SIGHUP, unless that is being ignored.
void catch_interruptions(bool hangup_too = false);

struct Interrupted {
  int signal;
};
void throw_if_interrupted();

}  // namespace potluck::cli
