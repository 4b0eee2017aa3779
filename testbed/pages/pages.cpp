#include "testbed/pages/pages.hpp"

namespace potluck::testbed {
std::string run_page(const History&, std::span<const Figure>, std::string_view) { return ""; }
std::string comparison_page(const Comparison&, std::string_view) { return ""; }
}  // namespace potluck::testbed
