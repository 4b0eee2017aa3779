#include "node/host/launcher.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "node/host/namespaces.hpp"
#include "node/host/restrictions.hpp"
#include "node/host/runner.hpp"
#include "node/host/task_process.hpp"
#include "overlay/sodium.hpp"
#include "protocol/codec.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::host {
namespace {

constexpr const char* networked = "networked";

// A datagram with one descriptor attached.
struct Datagram {
  explicit Datagram(Bytes& bytes) : data{bytes.data(), bytes.size()} {}
  Datagram(const Datagram&) = delete;
  Datagram& operator=(const Datagram&) = delete;

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

bool send_with_descriptor(int socket, Bytes bytes, int descriptor, int flags = 0) {
  const Datagram datagram(bytes);
  cmsghdr* attachment = CMSG_FIRSTHDR(&datagram.header);
  *attachment = {.cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(attachment), &descriptor, sizeof descriptor);
  return TEMP_FAILURE_RETRY(sendmsg(socket, &datagram.header, MSG_NOSIGNAL | flags)) >= 0;
}

// No bytes if the other end has gone.
std::pair<Bytes, Fd> receive_with_descriptor(int socket) {
  Bytes bytes(2 * limits::path_bytes, '\0');
  Datagram datagram(bytes);
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &datagram.header, MSG_CMSG_CLOEXEC));
  int descriptor = -1;
  if (const cmsghdr* attachment = size > 0 ? CMSG_FIRSTHDR(&datagram.header) : nullptr) {
    std::memcpy(&descriptor, CMSG_DATA(attachment), sizeof descriptor);
  }
  return {bytes.substr(0, std::max<ssize_t>(size, 0)), Fd(descriptor)};
}

class Service {
 public:
  explicit Service(SandboxPlan plan)
      : plan_(std::move(plan)), workspaces_(open_directory(AT_FDCWD, plan_.home.workspaces())) {
    // Inside somebody's user namespace, "root" is an ordinary user, and there may be no other.
    plan_.become_nobody = geteuid() == 0 && (fchown(workspaces_.get(), nobody, nobody) == 0 || errno != EINVAL);
  }

  // Creating namespaces can succeed where using them fails, so this tries the whole set-up.
  std::string probe() {
    auto [ours, theirs] = make_socket_pair(SOCK_STREAM);
    shutdown(ours.get(), SHUT_WR);
    plan_.filter = compile_filter(plan_);
    start_runner({}, std::move(theirs));
    const auto complaint = receive_frame(ours.get());
    if (!complaint) {
      namespaces_.begin_lending();
      return "";
    }
    plan_.namespaces = false;
    plan_.filter = compile_filter(plan_);
    return decode<SlotNews>(*complaint).value_or(SlotNews{.fault = "the trial failed"}).fault;
  }

  void serve(std::size_t slots) {
    std::array watched{pollfd{channel_number, POLLIN}, pollfd{child_signals_.get(), POLLIN}};
    while (watched[0].fd >= 0 || !runners_.empty()) {
      const bool quiet = poll(watched.data(), watched.size(), 0) == 0;
      if (quiet && namespaces_.prepare_network(slots)) continue;
      check(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "wait for orders");
      if (watched[0].revents == 0) {
        reap();
        continue;
      }
      auto [bytes, socket] = receive_with_descriptor(channel_number);
      if (bytes.empty()) watched[0].fd = -1;
      if (const auto order = decode<RunnerOrder>(bytes); order && socket) start_runner(*order, std::move(socket));
    }
  }

 private:
  void start_runner(const RunnerOrder& order, Fd socket) {
    const std::string workspace = sprint("{:016x}", sodium::random_number());
    try {
      const pid_t child = namespaces_.fork_runner();
      if (child == 0) {
        dup3(socket.get(), channel_number, O_CLOEXEC);
        close_range(channel_number + 1, ~0U, 0);
        run_runner(plan_, workspace, order, channel_number);
      }
      runners_[child] = workspace;
    } catch (const std::system_error& error) {
      send_frame(socket.get(), encode(SlotNews{.fault = error.what()}));
    }
  }

  void reap() {
    clear_child_signal(child_signals_.get());
    for (pid_t child = 0; (child = waitpid(-1, nullptr, WNOHANG)) > 0;) {
      namespaces_.on_runner_ended(child);
      if (const auto entry = runners_.extract(child)) try_to_remove(workspaces_.get(), entry.mapped());
    }
  }

  SandboxPlan plan_;
  Namespaces namespaces_{plan_};
  Fd workspaces_;
  Fd child_signals_ = watch_children();
  std::map<pid_t, std::string> runners_;
};

}  // namespace

Launcher::Launcher(std::string home, std::uint32_t slots, std::vector<std::string> exposed)
    : home_(std::move(home)), slots_(slots), exposed_(std::move(exposed)), shortfall_(start(Reach::nothing, false)) {}

// Returns the new launcher's shortfall.
std::string Launcher::start(Reach reach, bool needs_whole_sandbox) {
  std::vector<std::string> arguments{"potluck",
                                     std::string(launcher_command),
                                     home_,
                                     std::to_string(slots_),
                                     std::to_string(descriptor_limit_),
                                     reach == Reach::network ? networked : "isolated"};
  arguments.insert(arguments.end(), exposed_.begin(), exposed_.end());
  Child& child = child_for(reach);
  child.socket = {};
  if (child.process > 0) waitpid(std::exchange(child.process, 0), nullptr, 0);
  auto [ours, theirs] = make_socket_pair(SOCK_SEQPACKET);
  child.process = spawn_self(arguments, theirs.get());
  theirs = {};
  const Bytes hello = receive_with_descriptor(ours.get()).first;
  if (hello.empty()) throw std::runtime_error("the launcher of tasks did not start");
  if (needs_whole_sandbox && hello.size() > 1) throw std::runtime_error(hello.substr(1));
  child.socket = std::move(ours);
  return hello.substr(1);
}

Fd Launcher::order(const RunnerOrder& order, Reach reach) {
  auto [ours, theirs] = make_socket_pair(SOCK_STREAM);
  Bytes bytes = encode(order);
  if (backlog_ == 0 && send_with_descriptor(child_for(reach).socket.get(), bytes, theirs.get(), MSG_DONTWAIT)) {
    return std::move(ours);
  }
  if (!worker_) worker_ = Loop::worker();
  ++backlog_;
  worker_->submit([this, reach, bytes = std::move(bytes), socket = std::move(theirs)] {
    try {
      deliver(bytes, reach, socket.get());
    } catch (const std::runtime_error& error) {
      send_frame(socket.get(), encode(SlotNews{.fault = error.what()}));
    }
    --backlog_;
  });
  return std::move(ours);
}

void Launcher::deliver(const Bytes& order, Reach reach, int socket) {
  const Fd& channel = child_for(reach).socket;
  if (channel && send_with_descriptor(channel.get(), order, socket)) return;
  if (!channel || errno == EPIPE || errno == ECONNRESET) {  // It has not been needed yet, or somebody killed it.
    // A sandbox that has been promised to the pool must not be replaced by a weaker one.
    start(reach, shortfall_.empty());
    if (send_with_descriptor(channel.get(), order, socket)) return;
  }
  fail("reach the launcher of tasks");
}

int run_launcher(std::span<const std::string> arguments) {
  set_descriptor_limit(parse_number(arguments[2]).value_or(descriptor_limit()));
  Service service({.home = Home(arguments[0]),
                   .exposed = {arguments.begin() + 4, arguments.end()},
                   .reach = arguments[3] == networked ? Reach::network : Reach::nothing});
  write_all(channel_number, "!" + service.probe());  // Never empty, which would read as the end.
  constexpr std::uint64_t most_networks = 256;       // Each takes a descriptor, and kernel memory.
  service.serve(std::min(parse_number(arguments[1]).value_or(0), most_networks));
  return 0;
}

}  // namespace potluck::host
