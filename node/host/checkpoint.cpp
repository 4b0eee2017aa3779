// A checkpoint is a mark, a nonce, the run time, the entries of the saved state, those of the task's directory,
// the sizes of stdout and stderr, and their bytes. An entry is its kind, path, mode, time of change and content.
// A number takes eight bytes, low first, and paths and contents go behind their sizes.

#include "node/host/checkpoint.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "protocol/text.hpp"

namespace potluck::host {
namespace {

constexpr std::string_view checkpoint_mark = "potluck checkpoint 1\n";
constexpr std::size_t nonce_bytes = sizeof(sodium::Key);

enum class EntryKind : std::uint8_t { end, regular, directory, link, removed };

// The task left something that no checkpoint can hold.
struct Unpackable : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Damaged : std::runtime_error {
  Damaged() : runtime_error("the checkpoint is damaged") {}
};

class Packer {
 public:
  explicit Packer(const Folder& folder) : writer_(folder, limits::inline_bytes) {}

  void add(std::string_view bytes) { writer_.append(bytes); }
  void add_number(std::uint64_t number) { add(bytes_of(number)); }
  auto adder() {
    return [this](std::string_view piece) { add(piece); };
  }
  Content finish() { return writer_.finish(); }

  // Where `inputs` were staged by `workspace`, only what differs from them.
  void add_tree(int root, const Workspace* workspace = nullptr, std::span<const File> inputs = {}) {
    Found found;
    for (std::vector<Bytes> prefixes{""}; !prefixes.empty();) {
      const Bytes prefix = std::move(prefixes.back());
      prefixes.pop_back();
      const Fd directory = open_parent(root, prefix).first;
      for (const std::string& name : list_directory(directory.get())) {
        const Bytes path = prefix + name;
        struct stat status{};
        check(fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "examine", path);
        if (workspace == nullptr || !workspace->is_as_staged(path, status))
          add_file(directory.get(), name, path, status);
        found[path] = S_ISDIR(status.st_mode);
        if (S_ISDIR(status.st_mode)) prefixes.push_back(path + "/");
      }
    }
    for (const File& input : inputs) {
      if (const auto gone = first_missing(input.path, found)) {
        add_entry(EntryKind::removed, *gone, {}, 0);
        found[*gone] = false;
      }
    }
    add_number(std::to_underlying(EntryKind::end));
  }

 private:
  using Found = std::map<Bytes, bool>;  // By path: whether it is a directory.

  // The outermost part of `path` that is gone. Nothing if none is, or if something else has taken a directory's place.
  static std::optional<Bytes> first_missing(const Bytes& path, const Found& found) {
    for (std::size_t end = path.find('/');; end = path.find('/', end + 1)) {
      const auto entry = found.find(path.substr(0, end));
      if (entry == found.end()) return path.substr(0, end);
      if (!entry->second || end == Bytes::npos) return std::nullopt;
    }
  }

  static Bytes bytes_of(std::uint64_t number) {
    number = htole64(number);
    return {reinterpret_cast<const char*>(&number), sizeof number};
  }

  void add_entry(EntryKind kind, const Bytes& path, const struct stat& status, std::uint64_t size) {
    if (!is_plain_path(path))
      throw Unpackable(sprint("it left a file whose name is too long or too deep: {}", cited(path)));
    if (++entries_ > limits::files)
      throw Unpackable(sprint("it left over {} files; pack them into an archive", limits::files));
    add(bytes_of(std::to_underlying(kind)) + bytes_of(path.size()) + path + bytes_of(status.st_mode & ACCESSPERMS) +
        bytes_of(to_wall_time(status.st_mtim).time_since_epoch().count()) + bytes_of(size));
  }

  // Pipes and sockets are left out: they hold nothing once their processes are gone.
  void add_file(int directory, const std::string& name, const Bytes& path, const struct stat& status) {
    if (S_ISDIR(status.st_mode)) {
      add_entry(EntryKind::directory, path, status, 0);
      if ((status.st_mode & S_IRWXU) != S_IRWXU) fchmodat(directory, name.c_str(), S_IRWXU, 0);
    } else if (S_ISLNK(status.st_mode)) {
      const Bytes target = read_link(directory, name);
      add_entry(EntryKind::link, path, status, target.size());
      add(target);
    } else if (S_ISREG(status.st_mode)) {
      add_entry(EntryKind::regular, path, status, status.st_size);
      if ((status.st_mode & S_IRUSR) == 0) fchmodat(directory, name.c_str(), S_IRUSR, 0);
      read_pieces(open_at(directory, name, O_RDONLY | O_NOFOLLOW).get(), adder());
    }
  }

  ContentWriter writer_;
  std::size_t entries_ = 0;
};

class Unpacker {
 public:
  Unpacker(const Folder& folder, const Content& content)
      : held_(content.bytes), left_(content.stored ? content.size : content.bytes.size()) {
    if (!content.stored) return;
    file_ = folder.open(content.hash);
    if (hash_file(file_.get()) != content.hash || lseek(file_.get(), 0, SEEK_CUR) != static_cast<off_t>(left_))
      throw Damaged();
    check(lseek(file_.get(), 0, SEEK_SET), "read a checkpoint");
    held_ = {};
  }

  [[nodiscard]] std::uint64_t left() const { return left_; }

  void take(std::uint64_t size, const std::function<void(std::string_view)>& consume) {
    if (size > left_) throw Damaged();
    left_ -= size;
    while (size > 0) {
      if (held_.empty()) refill();
      const std::string_view piece = held_.substr(0, size);
      held_.remove_prefix(piece.size());
      size -= piece.size();
      consume(piece);
    }
  }

  Bytes take_bytes(std::uint64_t size) {
    if (size > PATH_MAX) throw Damaged();
    Bytes bytes;
    take(size, [&bytes](std::string_view piece) { bytes += piece; });
    return bytes;
  }

  std::uint64_t take_number(std::uint64_t most = UINT64_MAX) {
    std::uint64_t number = 0;
    std::memcpy(&number, take_bytes(sizeof number).data(), sizeof number);
    if (le64toh(number) > most) throw Damaged();
    return le64toh(number);
  }

  void take_tree(int root) {
    while (true) {
      const auto kind = static_cast<EntryKind>(take_number(std::to_underlying(EntryKind::removed)));
      if (kind == EntryKind::end) return;
      if (++entries_ > limits::files) throw Damaged();
      take_entry(root, kind);
    }
  }

 private:
  void refill() {
    buffer_.resize(64 * limits::kib);
    const ssize_t size =
        check(TEMP_FAILURE_RETRY(read(file_.get(), buffer_.data(), buffer_.size())), "read a checkpoint");
    if (size == 0) throw Damaged();
    held_ = std::string_view(buffer_).substr(0, size);
  }

  void take_entry(int root, EntryKind kind) {
    const Bytes path = take_bytes(take_number());
    const auto mode = static_cast<mode_t>(take_number(ACCESSPERMS));
    const WallTime modified{Duration(static_cast<Duration::rep>(take_number()))};
    const std::uint64_t size = take_number();
    if (!is_plain_path(path)) throw Damaged();
    const auto [parent, name] = open_parent(root, path);
    struct stat present{};
    const bool has_directory =
        fstatat(parent.get(), name.c_str(), &present, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(present.st_mode);
    if (kind == EntryKind::directory && has_directory) return;
    remove_tree(parent.get(), name);
    if (kind == EntryKind::directory) {
      check(mkdirat(parent.get(), name.c_str(), mode | S_IRWXU), "restore", path);
    } else if (kind == EntryKind::link) {
      check(symlinkat(take_bytes(size).c_str(), parent.get(), name.c_str()), "restore", path);
    } else if (kind == EntryKind::regular) {
      const Fd file = open_at(parent.get(), name, O_WRONLY | O_CREAT | O_EXCL, mode);
      take(size, [&file](std::string_view piece) { write_all(file.get(), piece); });
      fchmod(file.get(), mode);
      set_modified(file.get(), modified);
    }
  }

  Fd file_;
  Bytes buffer_;
  std::string_view held_;  // Read, and not yet taken.
  std::uint64_t left_;
  std::size_t entries_ = 0;
};

// The checkpoint may well be sound, so the task must wait or move rather than start again.
bool is_a_shortage(const std::system_error& error) {
  constexpr std::array codes{ENOSPC, EDQUOT, EMFILE, ENFILE, ENOMEM, EROFS};
  return std::ranges::find(codes, error.code().value()) != codes.end();
}

}  // namespace

std::expected<Content, std::string> Checkpoints::save(const Launch& launch, const Progress& progress) const {
  Packer packer(folder_);
  packer.add(checkpoint_mark);
  packer.add(sodium::random_key().view());
  packer.add_number(progress.run_time.count());
  try {
    packer.add_tree(sandbox_.saved.get());
    packer.add_tree(sandbox_.work.get(), &workspace_, launch.inputs);
  } catch (const Unpackable& error) {
    return std::unexpected(sprint("its checkpoint was refused: {}", error.what()));
  }
  packer.add_number(progress.out.size());
  packer.add_number(progress.err.size());
  progress.out.replay(packer.adder());
  progress.err.replay(packer.adder());
  return packer.finish();
}

std::optional<Duration> Checkpoints::restore(const Content& checkpoint, const TaskProcess::Consumer& consume) const {
  std::optional<Unpacker> unpacker;
  Duration run_time{};
  std::uint64_t out_size = 0;
  try {
    unpacker.emplace(folder_, checkpoint);
    if (unpacker->take_bytes(checkpoint_mark.size()) != checkpoint_mark) return std::nullopt;
    unpacker->take_bytes(nonce_bytes);
    run_time = Duration(unpacker->take_number(longest_run_time.count()));
    unpacker->take_tree(sandbox_.saved.get());
    unpacker->take_tree(sandbox_.work.get());
    out_size = unpacker->take_number(limits::output_bytes);
    const std::uint64_t err_size = unpacker->take_number(limits::output_bytes);
    if (out_size + err_size != unpacker->left()) return std::nullopt;
  } catch (const Damaged&) {
    return std::nullopt;
  } catch (const std::system_error& error) {
    if (is_a_shortage(error)) throw;
    return std::nullopt;
  }
  unpacker->take(out_size, std::bind_front(consume, TaskProcess::Stream::out));
  unpacker->take(unpacker->left(), std::bind_front(consume, TaskProcess::Stream::err));
  return run_time;
}

}  // namespace potluck::host
