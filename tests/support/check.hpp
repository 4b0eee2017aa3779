#pragma once

#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#include <doctest/doctest.h>

#include <cstdlib>
#include <ostream>
#include <string>

namespace potluck::test {

// The directory of public data that the repository does not carry. Null without it.
inline const char* const reference_data = secure_getenv("POTLUCK_REFERENCE_DATA");

}  // namespace potluck::test

// Shows the whole text on failure.
#define CHECK_CONTAINS(text, part)                                \
  do {                                                            \
    const std::string whole_text(text);                           \
    CHECK_MESSAGE(whole_text.contains(part), "in: ", whole_text); \
  } while (false)
