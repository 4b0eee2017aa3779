#include "node/host/namespaces.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "protocol/text.hpp"

namespace potluck::host {
namespace {

void map_ids(pid_t process, uid_t user, gid_t group, bool privileged) {
  const auto write = [process](std::string_view file, const std::string& text) {
    write_all(open_at(AT_FDCWD, sprint("/proc/{}/{}", process, file), O_WRONLY).get(), text);
  };
  // Nobody is 0 inside, who would regain capabilities at every exec.
  const auto mapping = [](uid_t outer) { return sprint("{} {} 1", outer == 0 ? nobody : outer, outer); };
  if (!privileged) write("setgroups", "deny");
  write("uid_map", mapping(user));
  write("gid_map", mapping(group));
}

// Programs that talk to their own helpers over localhost then work. Others do not mind if it fails.
void bring_up_loopback() {
  const Fd control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ);
  request.ifr_flags = IFF_UP;
  ioctl(control.get(), SIOCSIFFLAGS, &request);
}

}  // namespace

void Namespaces::begin_lending() {
  if (plan_.reach == Reach::network) return;
  const uid_t user = geteuid();
  const gid_t group = getegid();
  // An ordinary user may make networks only inside a user namespace.
  if (!plan_.become_nobody && unshare(CLONE_NEWUSER) == 0) map_ids(getpid(), user, group, false);
  lending_ = true;
}

bool Namespaces::prepare_network(std::size_t wanted) {
  if (!lending_ || free_.size() + lent_.size() >= wanted) return false;
  Fd network(unshare(CLONE_NEWNET) == 0 ? open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC) : -1);
  lending_ = static_cast<bool>(network);
  if (network) {
    bring_up_loopback();
    free_.push_back(std::move(network));
  }
  return lending_;
}

pid_t Namespaces::fork_runner() {
  if (!plan_.namespaces) return check(fork(), "start a runner");
  const bool borrows = !free_.empty() && setns(free_.back().get(), CLONE_NEWNET) == 0;
  const bool makes_network = !borrows && plan_.reach == Reach::nothing;
  const long flags =
      CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | (makes_network ? CLONE_NEWNET : 0);
  Pipe mapped = make_pipe();
  const auto child = static_cast<pid_t>(check(syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0), "create namespaces"));
  if (child == 0) {
    mapped.writer = {};
    if (read_all(mapped.reader.get()).empty()) _exit(1);
    if (makes_network) bring_up_loopback();
    return 0;
  }
  if (borrows) {
    lent_[child] = std::move(free_.back());
    free_.pop_back();
  }
  map_ids(child, plan_.become_nobody ? nobody : geteuid(), plan_.become_nobody ? nobody : getegid(),
          plan_.become_nobody);
  write_all(mapped.writer.get(), "go");
  return child;
}

void Namespaces::on_runner_ended(pid_t runner) {
  if (auto entry = lent_.extract(runner)) free_.push_back(std::move(entry.mapped()));
}

}  // namespace potluck::host
