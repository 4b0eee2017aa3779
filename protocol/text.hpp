// Formatting, and making other people's bytes safe to show.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace potluck {

std::string sprint_arguments(fmt::string_view format, fmt::format_args arguments);

// fmt::format, with the library's body compiled once.
template <class... Arguments>
std::string sprint(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  return sprint_arguments(format, fmt::make_format_args(arguments...));
}

bool is_utf8(std::string_view bytes);

// `bytes` with control characters and invalid UTF-8 written as escapes, for terminals and logs.
std::string printable(std::string_view bytes);

// A program's output for a terminal: lines, colours and progress bars work, and all other control
// characters are written as escapes.
std::string harmless(std::string_view bytes);

// Printable, shortened and in quotes: how a message cites what somebody wrote.
std::string cited(std::string_view bytes);

// "1 task", "2 tasks".
std::string counted(std::uint64_t count, std::string_view noun);

std::string join(std::span<const std::string> parts, std::string_view separator);
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace potluck
