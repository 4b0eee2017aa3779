#include "testbed/real/tasks.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>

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

}  // namespace

int run_task(std::span<const std::string> arguments) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives the program's path.
  const std::filesystem::path program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const host::Fd socket = socket_at(program.parent_path().parent_path(), connect);
  std::vector<std::string> greeting;
  for (const char* name : {"POTLUCK_NODE", "POTLUCK_JOB", "POTLUCK_TASK", "POTLUCK_ATTEMPT"}) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread.
    greeting.emplace_back(value != nullptr ? value : "");
  }
  host::send_frame(socket.get(), join(greeting, "\n"));
  const std::optional<Bytes> mark = host::receive_frame(socket.get());
  if (!mark) return 1;
  host::write_all(STDOUT_FILENO, *mark);
  if (const std::uint64_t size = arguments.empty() ? 0 : parse_number(arguments.front()).value_or(0); size > 0) {
    const host::Fd file = host::open_at(AT_FDCWD, std::string(output_name), O_WRONLY | O_CREAT, DEFFILEMODE);
    host::write_all(file.get(), output_head(*mark, size));
    host::check(ftruncate(file.get(), static_cast<off_t>(size)), "write", output_name);
  }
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
    if (const auto greeting = host::take_frame(received)) on_greeting(id, *greeting);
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
  const Execution execution{*node, job, Task{number(2)}, Attempt{number(3)}};
  callers_.at(id).execution =
      world_.processors.start(execution, world_.history.task(*index, execution.task).work, [this, id] {
        const Caller& caller = callers_.at(id);
        caller.stream->write(host::frame(mark_of(caller.execution.value_or(0))));
      });
}

}  // namespace potluck::testbed
