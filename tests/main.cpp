#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "node/host/launcher.hpp"
#include "overlay/sodium.hpp"

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  potluck::sodium::initialise();
  // A test that has runners of its own starts this program again as their launcher.
  if (count > 2 && arguments[1] == potluck::host::launcher_command) {
    return potluck::host::run_launcher(std::vector<std::string>(arguments + 2, arguments + count));
  }
  return doctest::Context(count, arguments).run();
}
