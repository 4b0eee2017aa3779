#pragma once

#include <string>

namespace potluck::bench {

struct Plan {
  int runs = 3;
  std::string peer;
  std::string only;
  int alarm_seconds = 600;
};

// Prints a Markdown table for each measurement.
void measure(const Plan& plan);

}  // namespace potluck::bench
