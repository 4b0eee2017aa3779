// Numbers and durations as people write and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/time.hpp"

namespace potluck {

// Decimal digits and nothing else.
std::optional<std::uint64_t> parse_number(std::string_view text);

// Such as 12, 0.25 or 1e6: finite, and not negative.
std::optional<double> parse_decimal(std::string_view text);

// In bytes, from such as 512B, 4KiB or 1.5GB. Only 0 needs no unit.
std::optional<double> parse_size(std::string_view text);

// Such as 250ms, 90s, 1.5h or 1h30m, up to a hundred years. Only 0 needs no unit.
std::optional<Duration> parse_duration(std::string_view text);

// Rounded for people: 12ms, 3.4s, 5m02s, 3h10m, 2d04h.
std::string describe(Duration duration);

}  // namespace potluck
