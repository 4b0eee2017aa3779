// A site whose tasks can wait at gates that the test opens, so that what happens while they run depends on no clock.
// Its nodes have steady ports.
#pragma once

#include "tests/support/site.hpp"

namespace potluck::test {

class GatedSite : public Site {
 public:
  explicit GatedSite(std::uint32_t nodes, std::uint32_t slots = 2, const Words& options = {});

  // Tasks have the program `await-gate NAME`. It ends once that gate is open, and fails after five minutes.
  void open(const std::string& gate) const;

  // Waits until the job's lead knows that `tasks` of them are running.
  void await_running(const std::string& job, int tasks, std::uint32_t asked = 1) const;
};

}  // namespace potluck::test
