// Finds {}, {.}, {2/}, {#} and their like in what the user wrote.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "protocol/job.hpp"

namespace potluck::config {

// How many sources there are to fill placeholders. None at all means that braces are only braces.
using SourceCount = std::optional<std::uint32_t>;

// If `text` starts with a placeholder, takes it off and returns a piece for each value it stands for.
std::vector<Piece> take_placeholder(std::string_view& text, SourceCount sources);

// Where one placeholder stands for several values, they are joined by spaces.
Pattern parse_pattern(std::string_view text, SourceCount sources);

// The same, but a word that is nothing but such a placeholder becomes a word for each value.
std::vector<Pattern> parse_word(std::string_view text, SourceCount sources);

}  // namespace potluck::config
