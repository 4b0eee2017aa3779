#include "node/cli/local_files.hpp"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "config/bad_input.hpp"
#include "node/host/sandbox.hpp"
#include "protocol/launch.hpp"
#include "protocol/limits.hpp"

namespace potluck::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t misses_before_listing = 256;
constexpr std::size_t most_listings = 1024;

Bytes resolved(const Bytes& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

// Nothing unless numbers are all that fills the pattern.
std::optional<std::string> wildcard_for(const Pattern& pattern, const JobSpec& spec) {
  if (pattern.is_literal()) return std::nullopt;
  std::string wildcard;
  for (const Piece& piece : pattern.pieces) {
    if (piece.uses_value() && (!spec.sources[piece.source].numbers || piece.fill == Fill::directory))
      return std::nullopt;
    if (piece.fill != Fill::literal) wildcard += "[0-9]*";
    for (const char letter : piece.text) {
      if (std::string_view("*?[~\\").contains(letter)) wildcard += '\\';
      wildcard += letter;
    }
  }
  return wildcard;
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('/') + 1); }

}  // namespace

LocalFiles::LocalFiles(std::vector<std::string> exposed)
    : visible_(std::move(exposed)), real_directory_(resolved(".")) {
  if (real_directory_.empty()) throw BadInput("the current directory no longer exists; change to one that does");
  const std::unique_ptr<char, void (*)(void*)> shown(get_current_dir_name(), free);
  shown_directory_ = shown ? shown.get() : real_directory_;
  visible_.insert(visible_.end(), host::system_directories.begin(), host::system_directories.end());
  for (std::size_t index = visible_.size(); index-- > 0;) {
    if (Bytes real = resolved(visible_[index]); !real.empty()) visible_.push_back(std::move(real));
  }
}

std::optional<struct stat> LocalFiles::examine(const Bytes& name) {
  const std::size_t start = name.rfind('/') + 1;
  if (listings_.size() > most_listings) listings_.clear();
  const std::string directory = name.substr(0, start);
  Listing& listing = listings_[directory];
  const std::string base = name.substr(start);
  if (listing.names && !base.empty() && base != "." && base != ".." && !listing.names->contains(base))
    return std::nullopt;
  if (struct stat status{}; stat(name.c_str(), &status) == 0) return status;
  if (++listing.misses == misses_before_listing) {
    const host::Fd opened(open((directory + ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const auto names = opened ? host::list_directory(opened.get()) : std::vector<std::string>{};
    if (opened || errno == ENOENT) listing.names.emplace(names.begin(), names.end());
  }
  return std::nullopt;
}

bool LocalFiles::is_visible(const Bytes& path) const {
  const auto is_shown = [this](const Bytes& each) {
    return std::ranges::any_of(visible_, [&each](const std::string& directory) { return is_within(each, directory); });
  };
  if (is_within(path, "/dev") || is_within(path, "/proc")) return !is_within(path, "/dev/shm");
  return is_shown(path) && is_shown(resolved(path));
}

std::optional<Bytes> LocalFiles::place_of(const Bytes& name) {
  if (name.starts_with('/') && alias_.empty()) {
    for (const Bytes& spelling : {shown_directory_, real_directory_}) {
      if (alias_.empty() && is_within(name, spelling) && is_plain_path(spelling.substr(1))) alias_ = spelling;
    }
  }
  Bytes place = potluck::place_of(name, alias_);
  if (name.empty() || (!place.empty() && !is_plain_path(place))) return std::nullopt;
  return place;
}

bool LocalFiles::really_lies_inside(const Bytes& name) const { return is_within(resolved(name), real_directory_); }

void for_each_likely_file(const Pattern& pattern, const JobSpec& spec, const std::function<void(const Bytes&)>& visit) {
  const auto wildcard = wildcard_for(pattern, spec);
  if (!wildcard) {
    for_each_name(pattern, spec, visit);
    return;
  }
  const std::vector<Bytes> matches = matches_of(*wildcard);
  if (matches.empty()) return;
  std::unordered_set<std::string_view> parts;
  for (const Bytes& match : matches) parts.insert(last_part(match));
  for_each_name(pattern, spec, [&](const Bytes& name) {
    if (parts.contains(last_part(name))) visit(name);
  });
}

std::vector<Bytes> matches_of(const Bytes& wildcard) {
  glob_t matches{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a command has one thread.
  glob(wildcard.c_str(), GLOB_NOSORT | GLOB_TILDE_CHECK, nullptr, &matches);
  std::vector<Bytes> names(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return names;
}

void walk(const Bytes& directory, const std::function<bool(const Bytes&, const struct stat&)>& visit) {
  for (std::vector<Bytes> pending{""}; !pending.empty();) {
    const Bytes prefix = std::move(pending.back());
    pending.pop_back();
    const host::Fd opened = host::open_at(AT_FDCWD, sprint("{}/{}", directory, prefix), O_RDONLY | O_DIRECTORY);
    for (const std::string& name : host::list_directory(opened.get())) {
      struct stat status{};
      host::check(fstatat(opened.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "examine", prefix + name);
      if (visit(prefix + name, status) && S_ISDIR(status.st_mode)) pending.push_back(prefix + name + "/");
    }
  }
}

void for_each_name(const Pattern& pattern, const JobSpec& spec, const std::function<void(const Bytes&)>& visit) {
  if (filling_count(pattern, spec) > limits::tasks_checked_one_by_one) {
    throw BadInput("the job may name over {} different files, too many to check; split it",
                   limits::tasks_checked_one_by_one);
  }
  for_each_filling(pattern, spec, [&](Task task) { visit(expand(pattern, spec, task)); });
}

}  // namespace potluck::cli
