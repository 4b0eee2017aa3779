#include "testbed/real/tasks.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "protocol/launch.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::testbed {
namespace {

host::Fd socket_at(const std::filesystem::path& directory, int (*verb)(int, const sockaddr*, socklen_t)) {
  const std::string path = directory / "socket";
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  host::Fd socket(host::check(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  host::check(verb(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "use", path);
  return socket;
}

// A task greets the testbed with its variables and the checkpoint that it has found, a line each. It may then say
// that it has been interrupted. The one answer is a mark, which ends the task, or an order to save.
constexpr std::string_view save_order = "save ";  // Then the checkpoint's size, a space, and how it begins.
constexpr std::string_view interrupted_notice = "interrupted";

std::string task_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread.
  return value != nullptr ? value : "";
}

void write_padded(const std::string& path, std::string_view head, std::uint64_t size) {
  const host::Fd file = host::open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, DEFFILEMODE);
  host::write_all(file.get(), head);
  host::check(ftruncate(file.get(), static_cast<off_t>(std::max<std::uint64_t>(size, head.size()))), "write", path);
}

Bytes first_line_of(const std::string& path) {
  const host::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  Bytes head(64, '\0');
  return file && read(file.get(), head.data(), head.size()) > 0 ? head.substr(0, head.find('\n')) : "";
}

host::Fd watch_termination() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return host::Fd(host::check(signalfd(-1, &signals, SFD_CLOEXEC), "watch for SIGTERM"));
}

std::optional<Bytes> await_answer(const host::Fd& socket, const host::Fd& termination) {
  std::array watched{pollfd{socket.get(), POLLIN}, pollfd{termination.get(), POLLIN}};
  host::check(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "wait for the testbed");
  if (watched[0].revents == 0) host::send_frame(socket.get(), interrupted_notice);
  return host::receive_frame(socket.get());
}

}  // namespace

int run_task(std::span<const std::string> arguments) {
  const std::string saved = task_variable("POTLUCK_CHECKPOINT");
  const std::string checkpoint = saved + "/state";
  const host::Fd termination = saved.empty() ? host::Fd() : watch_termination();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives the program's path.
  const std::filesystem::path program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const host::Fd socket = socket_at(program.parent_path().parent_path(), connect);
  std::vector<std::string> greeting;
  for (const char* name : {"POTLUCK_NODE", "POTLUCK_JOB", "POTLUCK_TASK", "POTLUCK_ATTEMPT"})
    greeting.push_back(task_variable(name));
  greeting.push_back(saved.empty() ? "" : first_line_of(checkpoint));
  host::send_frame(socket.get(), join(greeting, "\n"));
  const std::optional<Bytes> answer = await_answer(socket, termination);
  if (!answer) return 1;
  if (answer->starts_with(save_order)) {
    const std::vector<std::string_view> words = split(*answer, ' ');
    write_padded(checkpoint, words.at(2), parse_number(words.at(1)).value_or(0));
    return checkpoint_exit_code;
  }
  host::write_all(STDOUT_FILENO, *answer);
  if (const std::uint64_t size = arguments.empty() ? 0 : parse_number(arguments.front()).value_or(0); size > 0)
    write_padded(std::string(output_name), output_head(*answer, size), size);
  return 0;
}

TaskServer::TaskServer(World& world, Clockwork& clockwork, const Director& director, const std::string& directory)
    : world_(world), clockwork_(clockwork), director_(director) {
  namespace fs = std::filesystem;
  const fs::path root = directory;
  fs::create_directories(root / "bin");
  fs::copy_file("/proc/self/exe", root / "bin" / task_program);
  host::Fd listener = socket_at(root, bind);
  host::check(listen(listener.get(), SOMAXCONN), "listen for tasks");
  // A root node's tasks run as another user. The directory above keeps everybody else out.
  for (const fs::path& path : {root, root / "bin", root / "bin" / task_program}) fs::permissions(path, fs::perms(0755));
  fs::permissions(root / "socket", fs::perms::all);
  accepting_ = clockwork.loop().accept(std::move(listener), [this](host::Fd socket) { on_call(std::move(socket)); });
}

void TaskServer::on_call(host::Fd socket) {
  const std::uint64_t id = ++last_caller_;
  const auto on_data = [this, id](std::string_view& received) {
    clockwork_.tick();
    while (const auto message = host::take_frame(received))
      *message == interrupted_notice ? order_to_save(id) : on_greeting(id, *message);
  };
  const auto on_closed = [this, id](const std::string& /*reason*/) {
    clockwork_.tick();
    if (const auto execution = callers_.at(id).execution) world_.processors.stop(*execution);
    callers_.erase(id);
  };
  callers_[id].stream = clockwork_.loop().stream(std::move(socket), {on_data, on_closed});
}

void TaskServer::on_greeting(std::uint64_t id, std::string_view greeting) {
  const std::vector<std::string_view> words = split(greeting, '\n');
  const auto number = [&words](std::size_t index) {
    return static_cast<std::uint32_t>(parse_number(words.at(index)).value_or(0));
  };
  const std::optional<NodeIndex> node = director_.node_called(std::string(words.at(0)));
  const JobId job = jobs_starting_with(words.at(1)).value_or(JobRange{}).first;
  const std::optional<JobIndex> index = director_.index_of(job);
  if (!node || !index) throw std::runtime_error("a task that no job has was started: " + cited(greeting));
  Execution execution{*node, job, Task{number(2)}, Attempt{number(3)}};
  // A checkpoint holds the number of the execution that saved it.
  if (words.size() > 4) execution.resumes = parse_number(words[4]);
  Duration work = world_.history.task(*index, execution.task).work;
  for (auto earlier = execution.resumes; earlier; earlier = world_.history.executions.at(*earlier).resumes)
    work -= std::min(work, world_.history.executions.at(*earlier).work);
  const JobRecord& record = world_.history.jobs[*index];
  callers_.at(id).checkpoint_bytes = record.checkpoint_bytes;
  callers_.at(id).execution = world_.processors.start(execution, work, [this, id] {
    const Caller& caller = callers_.at(id);
    caller.stream->write(host::frame(mark_of(caller.execution.value_or(0))));
  });
  if (record.saves_every) world_.agenda.after(*record.saves_every, [this, id] { order_to_save(id); });
}

void TaskServer::order_to_save(std::uint64_t id) {
  const auto found = callers_.find(id);
  if (found == callers_.end() || !found->second.execution) return;
  const Caller& caller = found->second;
  const std::uint32_t number = caller.execution.value_or(0);
  if (world_.history.executions[number].ending != Execution::Ending::running) return;
  world_.processors.stop(number, Execution::Ending::saved);
  caller.stream->write(host::frame(sprint("{}{} {}\n", save_order, caller.checkpoint_bytes, number)));
}

}  // namespace potluck::testbed
