#include "testbed/real/socket_owner.hpp"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

#include "protocol/text.hpp"

namespace potluck::testbed {

std::optional<std::uint64_t> inode_of_other_end(int socket) {
  sockaddr_in ours{};
  sockaddr_in theirs{};
  socklen_t size = sizeof ours;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &size) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &size) != 0) {
    return std::nullopt;
  }
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = AF_INET,
              .sdiag_protocol = IPPROTO_TCP,
              .id = {theirs.sin_port,
                     ours.sin_port,
                     {theirs.sin_addr.s_addr},
                     {ours.sin_addr.s_addr},
                     0,
                     {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  constexpr std::string_view action = "ask the kernel about a socket";
  const host::Fd kernel(host::check(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG), action));
  host::check(send(kernel.get(), &question, sizeof question, 0), action);
  host::check(recv(kernel.get(), &answer, sizeof answer, 0), action);
  if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.body.idiag_inode == 0) return std::nullopt;
  return answer.body.idiag_inode;
}

WatchedSockets::WatchedSockets(pid_t process) {
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(sprint("/proc/{}/fd", process), gone)) {
    if (std::filesystem::read_symlink(entry, gone) != "anon_inode:[eventpoll]") continue;
    listing_ = host::Fd(
        open(sprint("/proc/{}/fdinfo/{}", process, entry.path().filename().string()).c_str(), O_RDONLY | O_CLOEXEC));
  }
}

bool WatchedSockets::has(std::uint64_t inode) const {
  try {
    host::check(lseek(listing_.get(), 0, SEEK_SET), "list a node's sockets");
    return host::read_all(listing_.get()).contains(sprint(" ino:{:x} ", inode));
  } catch (const std::system_error&) {
    return false;  // The process has died.
  }
}

}  // namespace potluck::testbed
