// The figures of the two pages.
#pragma once

#include "testbed/pages/markup.hpp"

namespace potluck::testbed {

Illustration timeline_chart(const History& history);
Illustration load_chart(const History& history);

// None if no task has a result.
std::optional<Illustration> response_chart(const History& history, std::span<const Figure> figures);
std::optional<Illustration> response_chart(const Comparison& comparison);

// A row for each contender. None if there is no measure to show.
std::optional<Illustration> side_by_side_chart(const Comparison& comparison);

// Against the varied key that has the most values: a figure for each choice of the other keys' values.
std::vector<Illustration> sweep_charts(const Comparison& comparison);

}  // namespace potluck::testbed
