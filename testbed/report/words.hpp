// Figures as people read them, in tables on the terminal and on pages alike.
#pragma once

#include "testbed/report/comparison.hpp"

namespace potluck::testbed {

using Table = std::vector<std::vector<std::string>>;

// To three digits or so, with the unit that the key implies: "13.7 s", "4.2%", "18.3 MB". A dash for none.
std::string in_words(std::string_view key, std::optional<double> value);
std::string in_words(std::string_view key, const std::optional<Estimate>& estimate);  // "13.7 ± 0.2 s"

std::string digest_in_words(std::uint64_t digest);

// Rows of a label and its value.
Table summary_of(const History& history, std::span<const Figure> figures);

// A heading, and a row for each contender.
Table table_of(const Comparison& comparison);

}  // namespace potluck::testbed
