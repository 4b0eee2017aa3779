// Real nodes for one measurement. Their homes are on the disk that holds the user's temporary files, as a
// node's home would be on a disk.
#pragma once

#include "testbed/real/local_pool.hpp"
#include "testbed/real/process.hpp"

namespace potluck::bench {

using Words = std::vector<std::string>;

// A job, and the size of the pool that runs it.
struct Work {
  std::uint32_t nodes;
  std::uint32_t slots;
  std::uint32_t tasks;
  Words command;

  [[nodiscard]] Words job() const;  // As arguments of `potluck`.
  [[nodiscard]] std::string in_words() const;
};

class Pool : public testbed::LocalPool {
 public:
  Pool(std::uint32_t nodes, std::uint32_t slots, Words options = {});
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  [[nodiscard]] testbed::Invocation at_first(const Words& words) const;
  [[nodiscard]] std::vector<std::string> log_lines() const;  // Of every node, without their times.

 private:
  [[nodiscard]] std::string directory() const;

  std::uint32_t nodes_;
};

}  // namespace potluck::bench
