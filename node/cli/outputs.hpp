// Checks a job's declared outputs, and notes what stands in their places now.
#pragma once

#include "node/cli/local_files.hpp"

namespace potluck::cli {

class DeclaredOutputs {
 public:
  // Fills in `spec.replaceable`. Throws BadInput for a name outside the current directory, or one that
  // two tasks share.
  DeclaredOutputs(JobSpec& spec, LocalFiles& files);

  // Whether `place` is an output or lies beneath one.
  [[nodiscard]] bool covers(const Bytes& place) const;

 private:
  void declare(const Bytes& place, Task task);

  std::unordered_map<Bytes, Task> makers_;
};

}  // namespace potluck::cli
