// A ticket as one word of lower-case letters and digits, which survives chat programs and shells.
#pragma once

#include <optional>
#include <string>

#include "protocol/control.hpp"

namespace potluck {

inline constexpr std::string_view ticket_prefix = "potluck1";

std::string write_ticket(const Ticket& ticket);

// Ignores case and white space. Nothing if the text was cut short or mistyped.
std::optional<Ticket> read_ticket(std::string_view text);

}  // namespace potluck
