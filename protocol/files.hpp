// Files as they travel, and the rules that their names must keep.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "protocol/ids.hpp"
#include "protocol/time.hpp"

namespace potluck {

// Small contents are carried along; the rest are stored apart, under their hash.
struct Content {
  std::uint64_t size = 0;
  bool stored = false;
  Hash hash;    // If stored.
  Bytes bytes;  // If not.

  static Content of(Bytes bytes) { return {.size = bytes.size(), .bytes = std::move(bytes)}; }
};

// A stored content, without the rest.
struct Blob {
  Hash hash;
  std::uint64_t size = 0;
};

enum class FileKind : std::uint8_t { regular, directory, link };
constexpr FileKind last_of(FileKind /*kind*/) { return FileKind::link; }

struct File {
  Bytes path;  // Relative to the task's directory.
  FileKind kind{};
  std::uint16_t mode = 0;
  WallTime modified{};
  Content content;  // Of a link: its target.
};

// Relative, within the limits, and with no empty, "." or ".." part.
bool is_plain_path(std::string_view path);

// Whether `path` is `directory` or lies beneath it, going by the names alone.
bool is_within(std::string_view path, std::string_view directory);

// Whether a link at `path` leads to something in the same tree, whatever other such links do.
bool link_stays_inside(std::string_view path, std::string_view target);

// Why writing these files into a directory could touch something outside it, if it could.
std::optional<std::string> find_escape(std::span<const File> files);

void append_blob(std::vector<Blob>& blobs, const Content& content);
std::vector<Blob> blobs_of(std::span<const File> files);

}  // namespace potluck
