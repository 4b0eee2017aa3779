#include "node/host/home.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "config/bad_input.hpp"

namespace potluck::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* socket_name = "control.sock";

std::string variable(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

std::string default_path() {
  if (std::string home = variable("POTLUCK_HOME"); !home.empty()) return home;
  if (const std::string state = variable("XDG_STATE_HOME"); state.starts_with('/')) return state + "/potluck";
  if (const std::string home = variable("HOME"); !home.empty()) return home + "/.local/state/potluck";
  throw BadInput("HOME is not set; say where the node keeps its files with --home DIR or POTLUCK_HOME");
}

// A socket's path holds 107 bytes, and a home's may be longer; so it is reached through its open directory.
int reach_socket(int socket, const Fd& directory, int (*action)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  sprint("/proc/self/fd/{}/{}", directory.get(), socket_name).copy(address.sun_path, sizeof address.sun_path - 1);
  return action(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Fd local_socket() { return Fd(check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket")); }

}  // namespace

Home::Home(const std::string& chosen) {
  std::error_code error;
  const fs::path path = fs::absolute(chosen.empty() ? default_path() : chosen);
  path_ = fs::weakly_canonical(path, error);
  if (error) throw BadInput("cannot use {} as a node's home: {}", cited(path.native()), error.message());
}

void Home::create() const {
  std::error_code error;
  if (fs::create_directories(path_, error)) fs::permissions(path_, fs::perms::owner_all, error);
  if (error)
    throw BadInput("cannot make {} a node's home: {}; choose another with --home", cited(path_), error.message());
  if (mkdir(data().c_str(), S_IRWXU) != 0 && errno != EEXIST) fail("make", data());
  check(chmod(data().c_str(), S_IRWXU), "protect", data());
}

bool Home::exists() const { return access(key_file().c_str(), F_OK) == 0; }

config::SettingsText Home::read_settings() const {
  std::error_code error;
  if (!fs::exists(settings_file(), error)) return {};
  return config::settings_from_yaml(read_file(settings_file()).value_or(""), printable(settings_file()));
}

void Home::write_settings(const config::SettingsText& text) const {
  // Rewriting would drop the user's comments.
  if (!fs::exists(settings_file()) || read_settings() != text)
    replace_file(settings_file(), config::settings_to_yaml(text));
}

Fd Home::lock(Lock which, Duration patience) const {
  const std::string name = data() + (which == Lock::running ? "/running.lock" : "/starting.lock");
  Fd file = open_at(AT_FDCWD, name, O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
  const Instant deadline = now().instant + patience;
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail("lock", name);
    if (now().instant >= deadline) return {};
    std::this_thread::sleep_for(2ms);
  }
  return file;
}

Fd Home::listen_for_clients() const {
  const Fd directory = open_directory(AT_FDCWD, data());
  unlinkat(directory.get(), socket_name, 0);
  Fd listener = local_socket();
  check(reach_socket(listener.get(), directory, bind), "make the control socket in", data());
  check(listen(listener.get(), SOMAXCONN), "listen in", data());
  return listener;
}

Fd Home::connect_to_node() const {
  if (access(data().c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) return {};
  const Fd directory = open_directory(AT_FDCWD, data());
  Fd connection = local_socket();
  if (reach_socket(connection.get(), directory, connect) == 0) return connection;
  if (errno != ENOENT && errno != ECONNREFUSED) fail("reach the node in", path_);
  return {};
}

}  // namespace potluck::host
