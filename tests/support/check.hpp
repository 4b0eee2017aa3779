#pragma once

#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#include <doctest/doctest.h>

#include <ostream>
#include <string>

// Shows the whole text on failure.
#define CHECK_CONTAINS(text, part)                                \
  do {                                                            \
    const std::string& whole_text = (text);                       \
    CHECK_MESSAGE(whole_text.contains(part), "in: ", whole_text); \
  } while (false)
