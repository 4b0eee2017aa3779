#include "node/host/posix.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck::host {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint32_t);

std::uint32_t length_in(std::string_view bytes) {
  std::uint32_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  return le32toh(length);
}

bool receive_exactly(int socket, Bytes& bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(socket, &bytes[done], bytes.size() - done);
    if (count <= 0 && (count == 0 || errno != EINTR)) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

// Returns whether it moved a directory that lay too deep up to `top`, which then needs another pass.
bool remove_entry(int directory, const std::string& name, int top, std::size_t depth) {  // NOLINT(misc-no-recursion)
  if (unlinkat(directory, name.c_str(), 0) == 0 || errno == ENOENT) return false;
  if (errno != EISDIR) fail("remove", name);
  fchmodat(directory, name.c_str(), S_IRWXU, 0);
  if (depth == limits::path_depth) {
    for (unsigned number = 0;
         renameat2(directory, name.c_str(), top, sprint("deep{}", number).c_str(), RENAME_NOREPLACE) != 0; ++number) {
      if (errno != EEXIST) fail("remove", name);
    }
    return true;
  }
  bool hoisted = false;
  const Fd inner = open_directory(directory, name);
  for (const std::string& child : list_directory(inner.get()))
    hoisted |= remove_entry(inner.get(), child, top, depth + 1);
  unlinkat(directory, name.c_str(), AT_REMOVEDIR);
  return hoisted;
}

}  // namespace

Fd::~Fd() {
  if (number_ >= 0) close(number_);
}

void fail(std::string_view action, std::string_view subject) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          sprint("cannot {}{}", action, subject.empty() ? "" : " " + cited(subject)));
}

std::uint32_t core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                         : sysconf(_SC_NPROCESSORS_ONLN) & UINT32_MAX;
}

std::uint64_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

void set_descriptor_limit(std::uint64_t wanted) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min<rlim_t>(wanted, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

Now now() {
  timespec time{};
  check(clock_gettime(CLOCK_BOOTTIME, &time), "read the clock");
  return {Instant(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec)), std::chrono::system_clock::now()};
}

Duration time_awake() { return std::chrono::steady_clock::now().time_since_epoch(); }

WallTime to_wall_time(const timespec& time) {
  constexpr std::time_t farthest = 9'000'000'000;  // What nanoseconds in 64 bits can hold.
  return WallTime(std::chrono::seconds(std::clamp(time.tv_sec, -farthest, farthest)) + Duration(time.tv_nsec));
}

void set_modified(int file, WallTime time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::array times{timespec{0, UTIME_OMIT},
                         timespec{seconds.time_since_epoch().count(), (time - seconds).count()}};
  futimens(file, times.data());
}

Fd open_at(int directory, const std::string& path, int flags, mode_t mode) {
  return Fd(
      check(openat(directory, path.c_str(), flags | O_CLOEXEC, mode), (flags & O_CREAT) != 0 ? "write" : "open", path));
}

Fd open_directory(int directory, const std::string& path) {
  return open_at(directory, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

std::pair<Fd, std::string> open_parent(int directory, std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  Fd parent(check(fcntl(directory, F_DUPFD_CLOEXEC, 0), "open the directory of", path));
  for (const std::string_view part : std::span(parts).first(parts.size() - 1)) {
    const std::string name(part);
    if (mkdirat(parent.get(), name.c_str(), ACCESSPERMS) != 0 && errno != EEXIST) fail("make the directory of", path);
    parent = open_directory(parent.get(), name);
  }
  return {std::move(parent), std::string(parts.back())};
}

std::vector<std::string> list_directory(int directory) {
  check(lseek(directory, 0, SEEK_SET), "list a directory");
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 32 * limits::kib> buffer;  // NOLINT(*-member-init): filled by the kernel.
  while (const ssize_t size = check(getdents64(directory, buffer.data(), buffer.size()), "list a directory")) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[offset]);
      if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
      offset += entry->d_reclen;
    }
  }
  std::ranges::sort(names);
  return names;
}

std::string read_link(int directory, const std::string& name) {
  std::string target(PATH_MAX, '\0');
  return target.substr(0,
                       check(readlinkat(directory, name.c_str(), target.data(), target.size()), "read the link", name));
}

void clear_directory(int directory) {
  for (bool again = true; again;) {
    again = false;
    for (const std::string& name : list_directory(directory)) again |= remove_entry(directory, name, directory, 0);
  }
}

void remove_tree(int directory, const std::string& name) {
  if (unlinkat(directory, name.c_str(), 0) == 0 || errno == ENOENT) return;
  clear_directory(open_directory(directory, name).get());
  unlinkat(directory, name.c_str(), AT_REMOVEDIR);
}

bool try_to_remove(int directory, const std::string& name) {
  try {
    remove_tree(directory, name);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void write_all(int file, std::string_view bytes) {
  while (!bytes.empty())
    bytes.remove_prefix(check(TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size())), "write"));
}

void read_pieces(int file, const std::function<void(std::string_view)>& consume) {
  std::array<char, 64 * limits::kib> buffer;  // NOLINT(*-member-init): filled by the kernel.
  while (const ssize_t size = check(TEMP_FAILURE_RETRY(read(file, buffer.data(), buffer.size())), "read")) {
    consume({buffer.data(), static_cast<std::size_t>(size)});
  }
}

Bytes read_all(int file) {
  Bytes bytes;
  read_pieces(file, [&bytes](std::string_view piece) { bytes += piece; });
  return bytes;
}

void copy_all(int from, int to) {
  while (check(TEMP_FAILURE_RETRY(sendfile(to, from, nullptr, 64 * limits::mib)), "copy a file") > 0) {
  }
}

std::optional<Bytes> read_file(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  return read_all(open_at(AT_FDCWD, path, O_RDONLY).get());
}

void replace_file(const std::string& path, std::string_view bytes) {
  const std::string temporary = path + ".new";
  const Fd file = open_at(AT_FDCWD, temporary, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  write_all(file.get(), bytes);
  check(fsync(file.get()), "write", path);
  check(rename(temporary.c_str(), path.c_str()), "write", path);
  check(fsync(open_at(AT_FDCWD, std::filesystem::path(path).parent_path(), O_RDONLY).get()), "write", path);
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

Bytes frame(std::string_view message) {
  const std::uint32_t length = htole32(static_cast<std::uint32_t>(message.size()));
  return Bytes(reinterpret_cast<const char*>(&length), length_bytes).append(message);
}

std::optional<std::string_view> take_frame(std::string_view& received) {
  if (received.size() < length_bytes || received.size() - length_bytes < length_in(received)) return std::nullopt;
  const std::string_view message = received.substr(length_bytes, length_in(received));
  received.remove_prefix(length_bytes + message.size());
  return message;
}

bool send_frame(int socket, std::string_view message) {
  const Bytes framed = frame(message);
  for (std::string_view rest = framed; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (count < 0) return false;
    rest.remove_prefix(count);
  }
  return true;
}

std::optional<Bytes> receive_frame(int socket) {
  Bytes bytes(length_bytes, '\0');
  if (!receive_exactly(socket, bytes)) return std::nullopt;
  bytes.resize(length_in(bytes));
  if (!receive_exactly(socket, bytes)) return std::nullopt;
  return bytes;
}

std::vector<char*> pointers_to(std::span<const std::string> strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn_self(const std::vector<std::string>& arguments, int channel) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, channel_number);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, channel_number + 1);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  // By its real name, which is what process listings then show, unless an upgrade has replaced it.
  std::string program = read_link(AT_FDCWD, "/proc/self/exe");
  if (access(program.c_str(), F_OK) != 0) program = "/proc/self/exe";
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, &attributes, pointers_to(arguments).data(),
                                pointers_to({}).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + program);
  return child;
}

}  // namespace potluck::host
