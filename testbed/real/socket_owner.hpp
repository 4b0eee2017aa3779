// Finds the process at the other end of a TCP connection on loopback. Nodes all call from one address, and
// their handshake hides who they are, so only the kernel can say.
#pragma once

#include <optional>

#include "node/host/posix.hpp"

namespace potluck::testbed {

// Nothing if that end has been closed.
std::optional<std::uint64_t> inode_of_other_end(int socket);

// The sockets that a process has in its event loop. One read lists them all, where /proc/PID/fd takes a call for each.
class WatchedSockets {
 public:
  // Once its event loop exists.
  explicit WatchedSockets(pid_t process);
  [[nodiscard]] bool has(std::uint64_t inode) const;

 private:
  host::Fd listing_;
};

}  // namespace potluck::testbed
