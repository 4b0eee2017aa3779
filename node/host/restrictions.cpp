#include "node/host/restrictions.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace potluck::host {
namespace {

// Debian 12's headers stop at Landlock's second version.
constexpr std::uint64_t first_rights = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1U) - 1;
constexpr std::uint64_t truncate_right = 1U << 14U;
constexpr std::uint64_t named_socket_right = 1U << 16U;
constexpr std::uint64_t socket_and_signal_scopes = 3;

struct RulesetAttributes {
  std::uint64_t handled_files = 0;
  std::uint64_t handled_network = 0;
  std::uint64_t scoped = 0;
};

// These reach past the namespaces, or have a history of doing so, and no ordinary program needs them.
constexpr std::array denied_calls{
    SCMP_SYS(add_key), SCMP_SYS(request_key),     SCMP_SYS(keyctl),      SCMP_SYS(bpf),
    SCMP_SYS(syslog),  SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(open_by_handle_at),
    SCMP_SYS(setns),   SCMP_SYS(unshare),         SCMP_SYS(mount),       SCMP_SYS(pivot_root),
};

// ENOSYS makes libraries fall back to older calls, whose arguments a filter can see.
constexpr std::array absent_calls{SCMP_SYS(clone3), SCMP_SYS(io_uring_setup)};

long landlock_version() { return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION); }
bool has_scopes() { return landlock_version() >= 6; }

}  // namespace

Ruleset::Ruleset() {
  const long version = landlock_version();
  // The first version would forbid moving a file between directories, which too many programs do.
  if (version < 2) return;
  handled_ = first_rights | LANDLOCK_ACCESS_FS_REFER | (version >= 3 ? truncate_right : 0) |
             (version >= 9 ? named_socket_right : 0);
  const RulesetAttributes attributes{.handled_files = handled_, .scoped = has_scopes() ? socket_and_signal_scopes : 0};
  ruleset_ = Fd(static_cast<int>(
      check(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0), "create a Landlock ruleset")));
}

void Ruleset::allow(const std::string& path, Access access) {
  const Fd target(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!ruleset_ || !target) return;
  std::uint64_t rights = LANDLOCK_ACCESS_FS_READ_FILE;
  if (access == Access::device) rights |= LANDLOCK_ACCESS_FS_WRITE_FILE | truncate_right;
  if (access == Access::read) rights |= LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_EXECUTE;
  const landlock_path_beneath_attr rule{access == Access::write ? handled_ : rights & handled_, target.get()};
  check(syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0), "allow access to", path);
}

bool enforce_ruleset(int ruleset) { return ruleset < 0 || syscall(SYS_landlock_restrict_self, ruleset, 0) == 0; }

void drop_privileges() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  check(syscall(SYS_capset, &header, none.data()), "drop capabilities");
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  check(prctl(PR_SET_DUMPABLE, 0), "hide the runner");
}

Bytes compile_filter(const SandboxPlan& plan) {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  const auto must = [](int status) {
    errno = -status;
    check(status, "filter system calls");
  };
  const auto deny = [&](int call, int error, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    must(seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(error), call, static_cast<unsigned>(conditions.size()),
                                conditions.begin()));
  };
  for (const int call : denied_calls) deny(call, EPERM);
  for (const int call : absent_calls) deny(call, ENOSYS);
  deny(SCMP_SYS(clone), EPERM, {{0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER}});
  deny(SCMP_SYS(prlimit64), EPERM, {{0, SCMP_CMP_NE, 0, 0}, {2, SCMP_CMP_NE, 0, 0}});  // Another process's limits.
  const bool shares_network = plan.reach == Reach::network;
  // Abstract Unix sockets belong to the network, so on the machine's only Landlock keeps them apart.
  const bool unix_sockets = plan.namespaces && (!shares_network || has_scopes());
  if (!unix_sockets) {
    deny(SCMP_SYS(socketpair), EACCES, {{1, SCMP_CMP_MASKED_EQ, SOCK_DGRAM, SOCK_DGRAM}});  // Could send anywhere.
  }
  if (plan.namespaces || shares_network) {
    // Families past netlink include vsock, which no network namespace contains.
    deny(SCMP_SYS(socket), EAFNOSUPPORT, {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  } else {
    deny(SCMP_SYS(socket), EACCES);
  }
  if (shares_network) {
    for (scmp_datum_t family = 0; family < AF_NETLINK; ++family) {
      const bool allowed = family == AF_INET || family == AF_INET6 || (family == AF_UNIX && unix_sockets);
      if (!allowed) deny(SCMP_SYS(socket), EAFNOSUPPORT, {{0, SCMP_CMP_EQ, family, 0}});
    }
    // Resolvers ask it which addresses the machine has.
    deny(SCMP_SYS(socket), EAFNOSUPPORT, {{0, SCMP_CMP_EQ, AF_NETLINK, 0}, {2, SCMP_CMP_NE, NETLINK_ROUTE, 0}});
  }
  Pipe program = make_pipe();
  must(seccomp_export_bpf(filter.get(), program.writer.get()));
  program.writer = {};
  return read_all(program.reader.get());
}

void enforce_filter(const Bytes& program) {
  const sock_fprog filter{static_cast<unsigned short>(program.size() / sizeof(sock_filter)),
                          reinterpret_cast<sock_filter*>(const_cast<char*>(program.data()))};
  check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "filter system calls");
}

}  // namespace potluck::host
