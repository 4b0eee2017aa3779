#include "testbed/real/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck::testbed {
namespace {

// Files, not pipes: nobody has to read while the program runs.
host::Fd memory_file() { return host::Fd(host::check(memfd_create("stream", MFD_CLOEXEC), "make a file in memory")); }

// With a position of its own.
host::Fd reopen(const host::Fd& file) {
  return host::open_at(AT_FDCWD, sprint("/proc/self/fd/{}", file.get()), O_RDONLY);
}

std::vector<std::string> environment_with(std::vector<std::string> changes) {
  const std::size_t changed = changes.size();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::string_view name = assignment.substr(0, assignment.find('=') + 1);
    if (std::ranges::none_of(std::span(changes).first(changed),
                             [name](const std::string& each) { return each.starts_with(name); })) {
      changes.emplace_back(assignment);
    }
  }
  return changes;
}

}  // namespace

Process::Process(const Invocation& invocation) : out_(memory_file()), err_(memory_file()) {
  host::Fd input = invocation.input ? memory_file() : host::open_at(AT_FDCWD, "/dev/null", O_RDONLY);
  if (invocation.input) {
    host::write_all(input.get(), *invocation.input);
    input = reopen(input);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, invocation.error_stream.value_or(err_.get()), STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, invocation.directory.c_str());
  const std::vector<std::string> environment = environment_with(invocation.environment);
  const int error = posix_spawnp(&pid_, invocation.words.at(0).c_str(), &actions, nullptr,
                                 host::pointers_to(invocation.words).data(), host::pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run " + cited(invocation.words.front()));
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Bytes Process::out_so_far() const { return host::read_all(reopen(out_).get()); }
Bytes Process::err_so_far() const { return host::read_all(reopen(err_).get()); }

bool Process::has_ended() const {
  siginfo_t news{};
  return pid_ == 0 || (waitid(P_PID, pid_, &news, WEXITED | WNOHANG | WNOWAIT) == 0 && news.si_pid != 0);
}

Outcome Process::wait() {
  int status = 0;
  rusage usage{};
  host::check(TEMP_FAILURE_RETRY(wait4(pid_, &status, 0, &usage)), "wait for a program");
  pid_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out_so_far(), err_so_far(),
          usage.ru_maxrss * limits::kib};
}

Bytes output_of(const Invocation& invocation) {
  Outcome outcome = run(invocation);
  if (outcome.status == 0) return std::move(outcome.out);
  throw std::runtime_error(sprint("{} ended with status {}: {}", cited(join(invocation.words, " ")), outcome.status,
                                  outcome.err.substr(0, outcome.err.find_last_not_of('\n') + 1)));
}

std::string sibling_program(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace potluck::testbed
