// Self-contained HTML pages of charts.
#pragma once

#include "testbed/report/comparison.hpp"

namespace potluck::testbed {

// `command` is the command line that made the results, for the reader to repeat.
std::string run_page(const History& history, std::span<const Figure> figures, std::string_view command);
std::string comparison_page(const Comparison& comparison, std::string_view command);

}  // namespace potluck::testbed
