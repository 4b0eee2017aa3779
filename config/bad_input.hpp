#pragma once

#include <stdexcept>

#include "protocol/text.hpp"

namespace potluck {

// Something that the user wrote cannot be used. The message names the cause and the fix, nothing has
// been changed, and the command exits with status 2.
class BadInput : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit BadInput(fmt::format_string<const Arguments&...> format, const Arguments&... arguments)
      : std::runtime_error(sprint(format, arguments...)) {}
};

}  // namespace potluck
