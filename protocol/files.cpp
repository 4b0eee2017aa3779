#include "protocol/files.hpp"

#include <algorithm>
#include <map>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {

bool is_plain_path(std::string_view path) {
  if (path.size() > limits::path_bytes || path.contains('\0')) return false;
  const auto parts = split(path, '/');
  return parts.size() <= limits::path_depth &&
         std::ranges::none_of(parts, [](std::string_view part) { return part.empty() || part == "." || part == ".."; });
}

bool is_within(std::string_view path, std::string_view directory) {
  if (!path.starts_with(directory)) return false;
  return path.size() == directory.size() || directory.ends_with('/') || path[directory.size()] == '/';
}

bool link_stays_inside(std::string_view path, std::string_view target) {
  if (target.empty() || target.starts_with('/') || target.contains('\0')) return false;
  // ".." may only lead the target: after a name, which may be another link, it could go anywhere.
  auto climbs_left = std::ranges::count(path, '/');
  for (const std::string_view part : split(target, '/')) {
    if (part == "..") {
      if (climbs_left-- == 0) return false;
    } else if (!part.empty() && part != ".") {
      climbs_left = 0;
    }
  }
  return true;
}

std::optional<std::string> find_escape(std::span<const File> files) {
  std::map<std::string_view, FileKind> kinds;
  for (const File& file : files) {
    if (!is_plain_path(file.path)) return sprint("{} is not a name inside the task's directory", cited(file.path));
    if (file.kind == FileKind::link && !link_stays_inside(file.path, file.content.bytes)) {
      return sprint("{} is a link out of the task's directory", cited(file.path));
    }
    if (!kinds.emplace(file.path, file.kind).second) return sprint("{} is named twice", cited(file.path));
  }
  for (const auto& [path, kind] : kinds) {
    for (std::size_t end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
      const auto parent = kinds.find(path.substr(0, end));
      if (parent != kinds.end() && parent->second != FileKind::directory) {
        return sprint("{} lies beneath {}, which is not a directory", cited(path), cited(parent->first));
      }
    }
  }
  return std::nullopt;
}

void append_blob(std::vector<Blob>& blobs, const Content& content) {
  if (content.stored) blobs.push_back({content.hash, content.size});
}

std::vector<Blob> blobs_of(std::span<const File> files) {
  std::vector<Blob> blobs;
  for (const File& file : files) append_blob(blobs, file.content);
  return blobs;
}

}  // namespace potluck
