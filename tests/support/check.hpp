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

// Shows the whole text on failure. As an argument, a temporary lives until the check is over.
#define CHECK_CONTAINS(text, part)                                  \
  [](const std::string& whole_text, const auto& sought) {           \
    CHECK_MESSAGE(whole_text.contains(sought), "in: ", whole_text); \
  }(text, part)
