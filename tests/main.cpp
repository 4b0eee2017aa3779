#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "overlay/sodium.hpp"

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  potluck::sodium::initialise();
  return doctest::Context(count, arguments).run();
}
