#include "node/host/task_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "node/host/restrictions.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::host {
namespace {

auto find_variable(std::vector<Bytes>& environment, std::string_view assignment) {
  const std::string_view name = assignment.substr(0, assignment.find('=') + 1);
  return std::ranges::find_if(environment, [name](const Bytes& each) { return each.starts_with(name); });
}

void record_status(int status, Result& result) {
  if (WIFEXITED(status)) {
    result.exit_code = WEXITSTATUS(status);
    return;
  }
  const char* name = sigabbrev_np(WTERMSIG(status));
  result.exit_code = signal_base + WTERMSIG(status);
  result.signal = name == nullptr ? sprint("signal {}", WTERMSIG(status)) : sprint("SIG{}", name);
}

}  // namespace

Fd watch_children() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(check(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "watch for children"));
}

void clear_child_signal(int watch) {
  signalfd_siginfo pending{};
  std::ignore = read(watch, &pending, sizeof pending);
}

TaskProcess::TaskProcess(const SandboxPlan& plan, const Sandbox& sandbox, int lifeline)
    : ruleset_(sandbox.ruleset.get()),
      lifeline_(lifeline),
      defaults_{sprint("PATH={}", system_path), "HOME=" + sandbox.temporary, "TMPDIR=" + sandbox.temporary,
                "OMP_NUM_THREADS=1"},
      saved_path_(sandbox.saved_path),
      child_signals_(watch_children()) {
  for (const std::string& directory : plan.exposed) exposed_path_ += directory + "/bin:";
  check(dup2(open_at(AT_FDCWD, "/dev/null", O_RDONLY).get(), STDIN_FILENO), "redirect input");
  // The same two pipes serve every task: once a task's processes are dead, what is in them is all its own.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    Pipe pipe = make_pipe();
    check(dup2(pipe.writer.get(), stream), "redirect output");
    check(fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK), "redirect output");
    streams_.at(stream - STDOUT_FILENO) = std::move(pipe.reader);
  }
}

std::vector<Bytes> TaskProcess::environment_of(const Launch& launch) const {
  std::vector<Bytes> environment = launch.environment;
  if (launch.checkpoints) {
    const Bytes assignment = "POTLUCK_CHECKPOINT=" + saved_path_;
    const auto inherited = find_variable(environment, assignment);
    (inherited == environment.end() ? environment.emplace_back() : *inherited) = assignment;
  }
  for (const Bytes& assignment : defaults_) {
    if (find_variable(environment, assignment) == environment.end()) environment.push_back(assignment);
  }
  find_variable(environment, "PATH=")->insert(std::strlen("PATH="), exposed_path_);
  return environment;
}

std::string TaskProcess::find_program(const Bytes& word, std::string_view path) {
  if (word.contains('/')) return word;
  std::string& program = programs_[{Bytes(path), word}];
  if (program.starts_with('/')) return program;
  for (const std::string_view directory : split(path, ':')) {
    program = sprint("{}/{}", directory.empty() ? "." : directory, word);
    struct stat status{};
    if (stat(program.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(program.c_str(), X_OK) == 0)
      return program;
  }
  return program = "";
}

// Returns the error of the exec, or 0.
int TaskProcess::spawn(const std::string& program, std::span<const Bytes> words, std::span<const Bytes> environment) {
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> variables = pointers_to(environment);
  sigset_t none;
  sigemptyset(&none);
  volatile int error = 0;
  // posix_spawn cannot apply a ruleset. The child makes only system calls, and this process has one thread.
  // NOLINTBEGIN(clang-analyzer-*fork, bugprone-unsafe-functions, cert-msc24-c, cert-msc33-c)
  const pid_t child = vfork();
  if (child == 0) {
    setpgid(0, 0);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    if (enforce_ruleset(ruleset_)) execve(program.c_str(), arguments.data(), variables.data());
    error = errno;
    _exit(not_found);
  }
  // NOLINTEND(clang-analyzer-*fork, bugprone-unsafe-functions, cert-msc24-c, cert-msc33-c)
  task_ = check(child, "start a process");
  if (error != 0) waitpid(child, nullptr, 0);
  return error;
}

void TaskProcess::start(const Launch& launch, Result& result) {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) fcntl(stream, F_SETFL, 0);
  std::vector<Bytes> environment = environment_of(launch);
  const Bytes& word = launch.words.at(0);
  const std::string program = find_program(word, find_variable(environment, "PATH=")->substr(std::strlen("PATH=")));
  int error = spawn(program, launch.words, environment);
  if (error == ENOEXEC) {  // A script with no #! line.
    std::vector<Bytes> words{"/bin/sh", program};
    words.insert(words.end(), launch.words.begin() + 1, launch.words.end());
    error = spawn(words.front(), words, environment);
  }
  if (error == 0) return;
  errno = error;
  if (error == ENOMEM || error == EMFILE || error == ENFILE || error == EAGAIN) fail("start a process");
  if (error != E2BIG) result.ending = Ending::unstartable;  // Too long a command is no fault of the program.
  result.exit_code = error == ENOENT ? not_found : cannot_execute;
  result.problem = sprint("cannot run {}: {}", cited(word), std::generic_category().message(error));
  if (error == ENOENT) {
    result.problem += access(program.c_str(), F_OK) == 0
                          ? "; the interpreter on its #! line is missing, or the file has Windows line ends"
                          : sprint("; {}", missing_program_advice);
  }
}

TaskProcess::State TaskProcess::wait(Duration deadline, const Consumer& consume, Result& result) {
  std::array watched{pollfd{streams_[0].get(), POLLIN}, pollfd{streams_[1].get(), POLLIN},
                     pollfd{child_signals_.get(), POLLIN}, pollfd{lifeline_, POLLIN | POLLRDHUP}};
  while (true) {
    const auto left =
        deadline == never
            ? -1ms
            : std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(deadline - time_awake(), 24h));
    if (deadline != never && left <= 0ms) return State::overdue;
    check(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), static_cast<int>(left.count()))), "wait for a task");
    if ((watched[3].revents & ~POLLIN) != 0) {
      sweep();
      return State::abandoned;
    }
    if (watched[0].revents != 0) read_from(Stream::out, consume);
    if (watched[1].revents != 0) read_from(Stream::err, consume);
    if (const auto status = watched[2].revents != 0 ? reap() : std::nullopt) {
      sweep();
      while (read_from(Stream::out, consume) || read_from(Stream::err, consume)) {
      }
      record_status(*status, result);
      return State::ended;
    }
    if (watched[3].revents != 0) return State::called;
  }
}

bool TaskProcess::read_from(Stream stream, const Consumer& consume) {
  std::array<char, 64 * limits::kib> buffer;  // NOLINT(*-member-init): filled by the kernel.
  const ssize_t size = read(streams_.at(std::to_underlying(stream)).get(), buffer.data(), buffer.size());
  if (size > 0) consume(stream, {buffer.data(), static_cast<std::size_t>(size)});
  return size > 0;
}

// The task's own status, once it has ended. Orphans are reaped on the way.
std::optional<int> TaskProcess::reap() {
  clear_child_signal(child_signals_.get());
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
    if (child != task_) continue;
    task_ = 0;
    return status;
  }
  return std::nullopt;
}

void TaskProcess::interrupt() const {
  if (task_ > 0) ::kill(getpgid(task_) == task_ ? -task_ : task_, SIGTERM);
}

void TaskProcess::kill() const {
  if (task_ > 0) ::kill(task_, SIGKILL);
}

void TaskProcess::sweep() const {
  while (waitpid(-1, nullptr, WNOHANG | __WALL) >= 0) {
    if (getpid() == 1) {
      ::kill(-1, SIGKILL);  // As the first process of a namespace, this reaches that namespace alone.
    } else {
      // Each one that dies leaves its own children to this process, for the next pass.
      const Fd list(open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC));
      Bytes children(4 * limits::kib, '\0');
      children.resize(std::max<ssize_t>(read(list.get(), children.data(), children.size()), 0));
      children.resize(children.rfind(' ') + 1);  // A pid that was cut short would be somebody else's.
      for (const std::string_view child : split(children, ' ')) {
        if (const auto pid = parse_number(child)) ::kill(static_cast<pid_t>(*pid), SIGKILL);
      }
    }
    waitpid(-1, nullptr, __WALL);
  }
}

}  // namespace potluck::host
