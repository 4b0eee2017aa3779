// Thin helpers over system calls. They throw std::system_error.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "protocol/ids.hpp"
#include "protocol/time.hpp"

namespace potluck::host {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// The message is "cannot ACTION 'SUBJECT'", and then what errno says.
[[noreturn]] void fail(std::string_view action, std::string_view subject = {});

template <class Number>
Number check(Number outcome, std::string_view action, std::string_view subject = {}) {
  if (outcome < 0) fail(action, subject);
  return outcome;
}

std::uint32_t core_count();  // That this process may use.
std::uint64_t descriptor_limit();
void set_descriptor_limit(std::uint64_t wanted);  // Or as near as is allowed.
inline void raise_descriptor_limit() { set_descriptor_limit(UINT64_MAX); }

// Its instants go on while the machine is suspended, which is how a node notices that it was.
Now now();
Duration time_awake();  // Stands still meanwhile, as tasks do.
WallTime to_wall_time(const timespec& time);
void set_modified(int file, WallTime time);

// Every descriptor is opened close-on-exec.
Fd open_at(int directory, const std::string& path, int flags, mode_t mode = 0);
Fd open_directory(int directory, const std::string& path);  // Not through a link in the last place.

// Opens the directory that holds `path`, making what is missing and following no link. The second
// member is the last part of `path`.
std::pair<Fd, std::string> open_parent(int directory, std::string_view path);

std::vector<std::string> list_directory(int directory);  // Sorted.
std::string read_link(int directory, const std::string& name);

// Also what the owner has made unreadable, at any depth. Leaves mount points, and what leads to them.
void clear_directory(int directory);
void remove_tree(int directory, const std::string& name);
bool try_to_remove(int directory, const std::string& name);  // For what the next start would clear anyway.

void write_all(int file, std::string_view bytes);
void read_pieces(int file, const std::function<void(std::string_view)>& consume);
Bytes read_all(int file);
void copy_all(int from, int to);
std::optional<Bytes> read_file(const std::string& path);  // Nothing if it does not exist.

// Atomic, durable, and for the owner's eyes only.
void replace_file(const std::string& path, std::string_view bytes);

struct Pipe {
  Fd reader;
  Fd writer;
};
Pipe make_pipe();
std::pair<Fd, Fd> make_socket_pair(int type);

// On local sockets a message goes behind its length: four bytes, low first.
Bytes frame(std::string_view message);
std::optional<std::string_view> take_frame(std::string_view& received);

// These two block. False, or nothing, if the other end has gone.
bool send_frame(int socket, std::string_view message);
std::optional<Bytes> receive_frame(int socket);

// For execve. The strings must outlive the result.
std::vector<char*> pointers_to(std::span<const std::string> strings);

// Starts this program again in a session of its own, with no environment, default signals, /dev/null
// as its standard streams, and no descriptor but `channel`, which becomes `channel_number`.
inline constexpr int channel_number = 3;
pid_t spawn_self(const std::vector<std::string>& arguments, int channel);

}  // namespace potluck::host
