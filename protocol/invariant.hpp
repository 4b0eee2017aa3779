#pragma once

#include <source_location>
#include <stdexcept>
#include <string>

namespace potluck {

// Trips on our own bugs, in release builds too. Nothing but `main` catches it.
inline void invariant(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  throw std::logic_error(std::string("internal error at ") + where.file_name() + ":" + std::to_string(where.line()));
}

}  // namespace potluck
