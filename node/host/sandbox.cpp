#include "node/host/sandbox.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "node/host/restrictions.hpp"
#include "protocol/files.hpp"
#include "protocol/text.hpp"

namespace potluck::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* task_directory = "/task";
constexpr const char* saved_directory = "/checkpoint";
constexpr const char* resolver_file = "/etc/resolv.conf";              // Often a link into /run.
constexpr const char* certificate_store = "/var/lib/ca-certificates";  // Where /etc/ssl leads on some systems.
constexpr int task_niceness = 5;  // Tasks that fill every core must not keep the node from its heartbeats.
constexpr std::array<const char*, 5> devices{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"};

constexpr std::uint64_t writable = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
constexpr std::uint64_t read_only = writable | MOUNT_ATTR_RDONLY;
constexpr std::uint64_t device = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY;

std::vector<std::string> readable_directories(const SandboxPlan& plan) {
  std::vector<std::string> paths(system_directories.begin(), system_directories.end());
  paths.insert(paths.end(), plan.exposed.begin(), plan.exposed.end());
  if (plan.reach == Reach::network) paths.emplace_back(certificate_store);
  std::erase_if(paths, [](const std::string& path) { return access(path.c_str(), F_OK) != 0; });
  return paths;
}

// Builds the file system that tasks see. Sources are taken hold of first, while their paths still work.
class Root {
 public:
  void bind(int directory, const std::string& source, std::string target, std::uint64_t attributes) {
    Fd tree(check(open_tree(directory, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE), "bind",
                  source));
    restrict_mount(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, attributes);
    struct stat status{};
    check(fstat(tree.get(), &status), "examine", source);
    entries_.push_back({std::move(target), std::move(tree), "", !S_ISDIR(status.st_mode)});
  }

  void link(std::string path, std::string target) { entries_.push_back({std::move(path), {}, std::move(target)}); }

  void hide(const std::string& path) { hidden_.push_back(path.substr(1)); }

  void enter() {
    check(mount("tmpfs", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755"), "mount a new root");
    check(chdir("/tmp"), "enter the new root");
    std::ranges::stable_sort(entries_, {}, &Entry::path);
    for (const Entry& entry : entries_) place(entry);
    mount_new("proc", "proc", MS_RDONLY | MS_NOEXEC, "hidepid=invisible");
    mount_new("dev/shm", "tmpfs", 0, "mode=755");
    for (const std::string& path : hidden_) {
      if (std::error_code unreachable; fs::exists(path, unreachable)) mount_new(path, "tmpfs", MS_RDONLY, "mode=755");
    }
    check(syscall(SYS_pivot_root, ".", "."), "change the root");
    check(umount2(".", MNT_DETACH), "leave the old root");
    restrict_mount(AT_FDCWD, "/", 0, read_only);
  }

 private:
  struct Entry {
    std::string path;
    Fd tree;
    std::string link_target;
    bool is_file = false;
  };

  static void restrict_mount(int directory, const char* path, unsigned flags, std::uint64_t attributes) {
    mount_attr change{.attr_set = attributes};
    check(mount_setattr(directory, path, flags, &change, sizeof change), "restrict a mount");
  }

  static void mount_new(const std::string& path, const char* type, unsigned long flags, const char* options) {
    fs::create_directories(path);
    check(mount(type, path.c_str(), type, MS_NOSUID | MS_NODEV | flags, options), "mount", "/" + path);
  }

  static void place(const Entry& entry) {
    const fs::path path = entry.path.substr(1);
    fs::create_directories(entry.tree && !entry.is_file ? path : fs::path(".") / path.parent_path());
    if (!entry.tree) {
      fs::create_symlink(entry.link_target, path);
      return;
    }
    if (entry.is_file && !fs::exists(fs::symlink_status(path))) open_at(AT_FDCWD, path, O_WRONLY | O_CREAT, S_IRUSR);
    check(move_mount(entry.tree.get(), "", AT_FDCWD, path.c_str(), MOVE_MOUNT_F_EMPTY_PATH), "mount", entry.path);
  }

  std::vector<Entry> entries_;
  std::vector<std::string> hidden_;
};

void add_system(Root& root, const SandboxPlan& plan) {
  check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
  for (const std::string& path : readable_directories(plan)) {
    // Where /bin and its like are links into /usr, they stay links.
    if (path.rfind('/') == 0 && fs::is_symlink(path) && read_link(AT_FDCWD, path).starts_with("usr/")) {
      root.link(path, read_link(AT_FDCWD, path));
      continue;
    }
    root.bind(AT_FDCWD, path, path, read_only);
    // Reached through a link, a directory shows the home under another name.
    const std::string real = fs::canonical(path) / "";
    const std::string home = plan.home.path() + "/";
    if (home.starts_with(real)) root.hide(path + "/" + home.substr(real.size()));
    if (real.starts_with(plan.home.data() + "/")) root.hide(path);
  }
  if (std::error_code dangling;
      plan.reach == Reach::network && fs::is_symlink(resolver_file) && fs::exists(resolver_file, dangling)) {
    root.bind(AT_FDCWD, resolver_file, resolver_file, read_only);  // The file, over the link.
  }
  for (const char* path : devices) root.bind(AT_FDCWD, path, path, device);
  root.link("/dev/fd", "/proc/self/fd");
  root.link("/dev/stdin", "/proc/self/fd/0");
  root.link("/dev/stdout", "/proc/self/fd/1");
  root.link("/dev/stderr", "/proc/self/fd/2");
}

// Raw calls: the C library's would try to reach threads that this process does not have.
void become_nobody() {
  check(syscall(SYS_setgroups, 0, nullptr), "drop groups");
  check(syscall(SYS_setresgid, nobody, nobody, nobody), "change the group");
  check(syscall(SYS_setresuid, nobody, nobody, nobody), "change the user");
}

// An alias must not cover anything that tasks need.
bool can_hold_alias(const std::string& alias, const SandboxPlan& plan) {
  if (alias.empty()) return false;
  std::vector<std::string> needed = readable_directories(plan);
  needed.insert(needed.end(), {"/dev", "/proc", task_directory, saved_directory});
  return std::ranges::none_of(needed, [&alias](const std::string& path) { return is_within(alias, path); });
}

}  // namespace

Sandbox confine(const SandboxPlan& plan, const std::string& workspace, const RunnerOrder& order) {
  const Home& home = plan.home;
  Sandbox sandbox{.folders = open_directory(AT_FDCWD, home.folders())};
  const Fd workspaces = open_directory(AT_FDCWD, home.workspaces());
  Root root;
  if (plan.namespaces) add_system(root, plan);
  if (plan.namespaces && plan.become_nobody) become_nobody();
  umask(S_IWGRP | S_IWOTH);
  sandbox.work = open_parent(workspaces.get(), workspace + "/task/.").first;
  sandbox.scratch.push_back(open_parent(workspaces.get(), workspace + "/tmp/.").first);
  if (order.checkpoints) sandbox.saved = open_parent(workspaces.get(), workspace + "/checkpoint/.").first;

  Ruleset ruleset;
  if (plan.namespaces) {
    root.bind(sandbox.work.get(), ".", task_directory, writable);
    root.bind(sandbox.scratch.front().get(), ".", sandbox.temporary = "/tmp", writable);
    if (sandbox.saved) root.bind(sandbox.saved.get(), ".", sandbox.saved_path = saved_directory, writable);
    if (can_hold_alias(order.alias, plan)) root.bind(sandbox.work.get(), ".", order.alias, writable);
    root.enter();
    sandbox.scratch.push_back(open_directory(AT_FDCWD, "/dev/shm"));
    check(chdir(task_directory), "enter", task_directory);
    ruleset.allow("/", Access::read);
  } else {
    sandbox.temporary = home.workspaces() + "/" + workspace + "/tmp";
    if (sandbox.saved) sandbox.saved_path = home.workspaces() + "/" + workspace + "/checkpoint";
    check(fchdir(sandbox.work.get()), "enter the workspace");
    check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
    for (const std::string& path : readable_directories(plan)) ruleset.allow(path, Access::read);
    ruleset.allow("/proc", Access::read);
    if (plan.reach == Reach::network) ruleset.allow(resolver_file, Access::read_file);
  }
  for (const char* path : devices) ruleset.allow(path, Access::device);
  for (const std::string& path : {std::string("."), sandbox.temporary, std::string("/dev/shm")}) {
    ruleset.allow(path, Access::write);
  }
  if (sandbox.saved) ruleset.allow(sandbox.saved_path, Access::write);
  sandbox.ruleset = ruleset.finish();

  const rlimit no_core_files{0, 0};
  check(setrlimit(RLIMIT_CORE, &no_core_files), "limit core files");
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + task_niceness);
  drop_privileges();
  enforce_filter(plan.filter);
  return sandbox;
}

}  // namespace potluck::host
