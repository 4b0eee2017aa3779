// Clang rejects the headers of Cap'n Proto 0.9 in C++20 and later unless this operator is declared first.
#pragma once

#ifdef __clang__
#include <kj/string.h>

namespace kj {
inline bool operator==(const char* one, const StringPtr& other) { return other.operator==(StringPtr(one)); }
}  // namespace kj
#endif
