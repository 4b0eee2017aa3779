// Plain values to Cap'n Proto bytes and back. Defined for the types listed at the end of codec.cpp.
#pragma once

#include <optional>
#include <string_view>

#include "protocol/ids.hpp"

namespace potluck {

template <class Value>
Bytes encode(const Value& value);

// Nothing if the bytes are malformed. This is the one place where a reader can throw.
template <class Value>
std::optional<Value> decode(std::string_view bytes);

}  // namespace potluck
