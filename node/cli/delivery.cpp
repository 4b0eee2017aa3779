#include "node/cli/delivery.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "node/cli/terminal.hpp"
#include "protocol/launch.hpp"
#include "protocol/text.hpp"

namespace potluck::cli {
namespace {

namespace fs = std::filesystem;
using host::check;

std::optional<struct stat> examine(int directory, const std::string& name) {
  struct stat status{};
  if (fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return status;
}

void move_aside(int directory, const std::string& name, const Bytes& path) {
  constexpr std::size_t room_for_suffix = NAME_MAX - 16;
  for (unsigned number = 1;; ++number) {
    const std::string aside = sprint("{}.~{}~", name.substr(0, room_for_suffix), number);
    if (examine(directory, aside)) continue;
    check(renameat(directory, name.c_str(), directory, aside.c_str()), "move aside", path);
    say(sprint("{} was in the way of a result, and is kept as {}", cited(path), cited(aside)));
    return;
  }
}

// What a failed task left may be half made, so none of it counts as an output.
std::vector<Bytes> outputs_in(const JobSpec& spec, const Result& result) {
  return result.succeeded() ? outputs_of(spec, result.task) : std::vector<Bytes>{};
}

const Bytes* output_holding(const File& file, const std::vector<Bytes>& outputs) {
  const auto found = std::ranges::find_if(outputs, [&file](const Bytes& name) { return is_within(file.path, name); });
  return found == outputs.end() ? nullptr : &*found;
}

}  // namespace

Fingerprint fingerprint_of(Bytes path, const struct stat& status) {
  return {std::move(path), status.st_ino, static_cast<std::uint64_t>(status.st_size),
          host::to_wall_time(status.st_ctim)};
}

std::string Delivery::others_directory() const {
  return (fs::path(into_) / others_root / to_string(spec_.id)).lexically_normal();
}

void Delivery::deliver(const Result& result) {
  if (result.files.empty()) return;
  if (const auto escape = find_escape(result.files)) throw std::runtime_error("a result was refused: " + *escape);
  const std::vector<Bytes> outputs = outputs_in(spec_, result);
  for (const File& file : result.files) {
    if (const Bytes* output = output_holding(file, outputs)) {
      const std::size_t base_length = output->rfind('/') + 1;
      place(file, file.path.substr(0, base_length), std::string_view(file.path).substr(base_length));
    } else {
      place(file, sprint("{}/", others_root),
            sprint("{}/{}/{}", to_string(spec_.id), std::to_underlying(result.task), file.path));
    }
  }
}

void Delivery::count(const Result& result) {
  if (result.files.empty()) return;
  const std::vector<Bytes> outputs = outputs_in(spec_, result);
  for (const File& file : result.files) {
    if (file.kind != FileKind::directory) ++(output_holding(file, outputs) != nullptr ? outputs_ : others_);
  }
}

void Delivery::place(const File& file, const Bytes& base, std::string_view rest) {
  const Bytes path = base + Bytes(rest);
  const fs::path base_directory = fs::path(into_) / base;
  if (std::error_code error; !fs::create_directories(base_directory, error) && error) {
    throw std::system_error(error, "cannot make the directory of " + cited(path));
  }
  const auto [parent, name] = host::open_parent(host::open_at(AT_FDCWD, base_directory, O_PATH).get(), rest);
  auto existing = examine(parent.get(), name);
  if (file.kind == FileKind::directory) {
    if (existing && S_ISDIR(existing->st_mode)) return;
    if (existing) move_aside(parent.get(), name, path);
    check(mkdirat(parent.get(), name.c_str(), ACCESSPERMS), "make the directory", path);
    return;
  }
  if (existing && !is_replaceable(path, *existing) && holds_the_same(parent.get(), name, *existing, file)) return;

  const std::string temporary = sprint(".potluck-{:x}", sodium::random_number());
  try {
    write(parent.get(), temporary, file);
    existing = examine(parent.get(), name);  // Writing may have taken long.
    if (existing && !is_replaceable(path, *existing)) move_aside(parent.get(), name, path);
    check(renameat(parent.get(), temporary.c_str(), parent.get(), name.c_str()), "write");
  } catch (const std::system_error& error) {
    unlinkat(parent.get(), temporary.c_str(), 0);
    throw std::system_error(error.code(), "cannot write " + cited(path));
  }
}

void Delivery::write(int directory, const std::string& name, const File& file) const {
  if (file.kind == FileKind::link) {
    check(symlinkat(file.content.bytes.c_str(), directory, name.c_str()), "write");
    return;
  }
  host::Fd target = host::open_at(directory, name, O_WRONLY | O_CREAT | O_EXCL, (file.mode & ACCESSPERMS) | S_IRUSR);
  folder_.copy_to(file.content, target.get());
  check(close(target.release()), "write");  // Network file systems report a full disk only here.
}

bool Delivery::is_replaceable(const Bytes& path, const struct stat& status) const {
  const auto found = std::ranges::lower_bound(spec_.replaceable, path, {}, &Fingerprint::path);
  return found != spec_.replaceable.end() && *found == fingerprint_of(path, status);
}

bool Delivery::holds_the_same(int directory, const std::string& name, const struct stat& status, const File& file) {
  if (file.kind == FileKind::link)
    return S_ISLNK(status.st_mode) && host::read_link(directory, name) == file.content.bytes;
  if (!S_ISREG(status.st_mode) || static_cast<std::uint64_t>(status.st_size) != file.content.size) return false;
  const host::Fd existing(openat(directory, name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  return existing && host::hash_file(existing.get()) == host::hash_of(file.content);
}

}  // namespace potluck::cli
