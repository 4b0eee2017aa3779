#pragma once

#include "config/bad_input.hpp"
#include "testbed/traces/readers.hpp"
#include "tests/support/check.hpp"

namespace potluck::test {

// The message with which `read` refuses `bytes` as the file "f".
template <class Reader>
std::string refusal(Reader read, std::string_view bytes) {
  try {
    read(bytes, "f");
  } catch (const BadInput& error) {
    return error.what();
  }
  return "accepted";
}

// The format and the facts on one line.
inline std::string summary_of(std::string_view bytes) {
  const testbed::Trace trace = testbed::read_trace(bytes, "f");
  std::string all = trace.format;
  for (const testbed::TraceFact& fact : testbed::facts_about(trace)) {
    all += std::visit([&fact](auto value) { return sprint(" {}={}", fact.key, value); }, fact.value);
  }
  return all;
}

inline std::string with_replaced(std::string text, std::string_view part, std::string_view replacement) {
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + replacement.size())) {
    text.replace(at, part.size(), replacement);
  }
  return text;
}

}  // namespace potluck::test
