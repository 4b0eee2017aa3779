#include "node/host/workspace.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck::host {
namespace {

constexpr mode_t directory_mode = 0755;

bool is_untouched(const struct stat& before, const struct stat& after) {
  const auto marks = [](const struct stat& status) {
    return std::tuple(status.st_ino, status.st_size, to_wall_time(status.st_mtim), to_wall_time(status.st_ctim));
  };
  return marks(before) == marks(after);
}

void restore_mode(int directory) {
  struct stat status{};
  check(fstat(directory, &status), "examine the workspace");
  if ((status.st_mode & ALLPERMS) != directory_mode) check(fchmod(directory, directory_mode), "restore the workspace");
}

}  // namespace

std::pair<Fd, std::string> Workspace::make_way(const Bytes& path) {
  if (!is_plain_path(path)) {
    errno = ENOTDIR;
    fail("use the name", path);
  }
  for (std::size_t end = path.find('/'); end != Bytes::npos; end = path.find('/', end + 1))
    staged_[path.substr(0, end)];
  return open_parent(sandbox_.work.get(), path);
}

void Workspace::stage(const Launch& launch) {
  for (const File& input : launch.inputs) {
    const auto [parent, name] = make_way(input.path);
    Staged& staged = staged_[input.path] = {&input};
    const mode_t mode = input.mode & ACCESSPERMS;
    if (input.kind == FileKind::directory) {
      check(mkdirat(parent.get(), name.c_str(), mode | S_IRWXU), "make the input", input.path);
    } else if (input.kind == FileKind::link) {
      check(symlinkat(input.content.bytes.c_str(), parent.get(), name.c_str()), "make the input", input.path);
    } else {
      const Fd file = open_at(parent.get(), name, O_WRONLY | O_CREAT | O_EXCL, mode | S_IRUSR);
      folder_.copy_to(input.content, file.get());
      set_modified(file.get(), input.modified);
      check(fstat(file.get(), &staged.status), "examine", input.path);
    }
  }
  for (const Bytes& output : launch.outputs) make_way(output);
}

void Workspace::reclaim() const {
  restore_mode(sandbox_.work.get());
  if (sandbox_.saved) restore_mode(sandbox_.saved.get());
}

void Workspace::harvest(const Launch& launch, Result& result) {
  Harvest harvest{launch, result};
  collect(sandbox_.work.get(), "", harvest);
  clear();
}

bool Workspace::is_as_staged(const Bytes& path, const struct stat& status) const {
  const auto staged = staged_.find(path);
  return staged != staged_.end() && S_ISREG(staged->second.status.st_mode) &&
         is_untouched(staged->second.status, status);
}

void Workspace::clear() {
  staged_.clear();
  clear_directory(sandbox_.work.get());
  if (sandbox_.saved) clear_directory(sandbox_.saved.get());
  for (const Fd& directory : sandbox_.scratch) {
    restore_mode(directory.get());
    clear_directory(directory.get());
  }
}

// The depth is bounded by is_plain_path.
// NOLINTBEGIN(misc-no-recursion)
void Workspace::collect(int directory, const Bytes& prefix, Harvest& harvest) {
  for (const std::string& name : list_directory(directory)) {
    if (harvest.result.files.size() == limits::files || harvest.name_bytes > limits::name_bytes_per_result) {
      harvest.result.problem = sprint("it left over {} files; pack them into an archive", harvest.result.files.size());
      return;
    }
    collect_entry(directory, name, prefix + name, harvest);
  }
}

void Workspace::collect_entry(int directory, const std::string& name, Bytes path, Harvest& harvest) {
  Result& result = harvest.result;
  if (!is_plain_path(path)) {
    result.problem = sprint("it left a file whose name is too long or too deep: {}", cited(path));
    return;
  }
  struct stat status{};
  check(fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "examine", path);
  const bool declared =
      std::ranges::any_of(harvest.launch.outputs, [&path](const Bytes& output) { return is_within(path, output); });
  const auto staged = declared ? staged_.end() : staged_.find(path);
  const Staged* before = staged == staged_.end() ? nullptr : &staged->second;
  File file{path, FileKind::regular, static_cast<std::uint16_t>(status.st_mode & ACCESSPERMS),
            to_wall_time(status.st_mtim)};
  const auto refuse = [&](std::string_view what) {
    (declared ? result.problem : result.remark) = sprint("{} is {}, and was refused", cited(path), what);
  };
  const auto keep = [&](FileKind kind, Content content) {
    harvest.name_bytes += path.size() + (kind == FileKind::link ? content.size : 0);
    file.kind = kind;
    file.content = std::move(content);
    result.files.push_back(std::move(file));
  };

  if (S_ISDIR(status.st_mode)) {
    if (before == nullptr) keep(FileKind::directory, {});
    if ((status.st_mode & S_IRWXU) != S_IRWXU) fchmodat(directory, name.c_str(), S_IRWXU, 0);
    collect(open_directory(directory, name).get(), path + "/", harvest);
  } else if (S_ISLNK(status.st_mode)) {
    Bytes target = read_link(directory, name);
    const File* input = before == nullptr ? nullptr : before->file;
    if (input != nullptr && input->kind == FileKind::link && input->content.bytes == target) return;
    link_stays_inside(path, target) ? keep(FileKind::link, Content::of(std::move(target)))
                                    : refuse("a link out of the task's directory");
  } else if (!S_ISREG(status.st_mode)) {
    refuse("not a regular file");
  } else if (auto content = take_content(directory, name, status, before, harvest)) {
    keep(FileKind::regular, std::move(*content));
  }
}
// NOLINTEND(misc-no-recursion)

// Nothing if the file is an input that is as it was.
std::optional<Content> Workspace::take_content(int directory, const std::string& name, const struct stat& status,
                                               const Staged* before, Harvest& harvest) {
  const File* input = before != nullptr && S_ISREG(before->status.st_mode) ? before->file : nullptr;
  if (input != nullptr && is_untouched(before->status, status)) return std::nullopt;
  if ((status.st_mode & S_IRUSR) == 0) fchmodat(directory, name.c_str(), S_IRUSR, 0);
  const Fd file = open_at(directory, name, O_RDONLY | O_NOFOLLOW);

  Content content{.size = static_cast<std::uint64_t>(status.st_size)};
  content.stored = content.size > 0 && (content.size > limits::inline_bytes ||
                                        harvest.inline_bytes + content.size > limits::inline_bytes_per_result);
  if (content.stored) {
    content.hash = hash_file(file.get());
  } else {
    content.bytes = read_all(file.get());
    harvest.inline_bytes += content.size;
  }
  if (input != nullptr && status.st_mode == before->status.st_mode && hash_of(content) == hash_of(input->content)) {
    return std::nullopt;
  }
  if (content.stored) folder_.adopt(directory, name, content.hash);
  return content;
}

}  // namespace potluck::host
