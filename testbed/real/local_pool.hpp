// A pool of real nodes on loopback, with the homes DIR/n1, DIR/n2 and so on. It is driven through the
// `potluck` program, just as a user would drive it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace potluck::testbed {

struct PoolPlan {
  std::uint32_t nodes = 1;
  std::uint32_t slots = 1;
  std::uint32_t clusters = 0;  // Named c1, c2 and so on, each a run of consecutive nodes.
  std::string policy = "adaptive";
  std::vector<std::string> node_options;
  std::vector<std::uint16_t> ports;  // One for each node. Without them, a node picks one at each start.
};

class LocalPool {
 public:
  explicit LocalPool(const std::string& directory);

  // Returns once every node lists every other. If a node fails to start, none is left running.
  void up(const PoolPlan& plan) const;

  // Returns how many were running. The homes stay.
  [[nodiscard]] std::size_t down() const;

  [[nodiscard]] std::string home(std::uint32_t number) const;
  [[nodiscard]] std::vector<std::string> running_homes() const;
  [[nodiscard]] std::string log_of(std::uint32_t number) const;

  // Throws unless the node has left its pid.
  [[nodiscard]] pid_t pid_of(std::uint32_t number) const;
  void signal(std::uint32_t number, int signal) const;

  // `potluck --home DIR/nNUMBER`, followed by `words`.
  [[nodiscard]] std::vector<std::string> command(std::uint32_t number, const std::vector<std::string>& words) const;

 private:
  void start(const PoolPlan& plan) const;

  std::string directory_;
};

}  // namespace potluck::testbed
