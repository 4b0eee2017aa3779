// The output of a task that is still running: that of one attempt, from its start and without gaps.
#pragma once

#include "protocol/result.hpp"

namespace potluck {

class LiveBuffer {
 public:
  [[nodiscard]] NodeId source() const { return live_.node; }

  // A later attempt takes over only if the node of the earlier one holds nothing any more, or is the same.
  void append(const LiveOutput& output, bool source_is_gone);

  // What a reader that has `seen` some of it lacks.
  [[nodiscard]] LiveOutput after(const LiveOutput& seen) const;

 private:
  LiveOutput live_;
};

}  // namespace potluck
