// A job's stored contents on this machine: one directory, with each file named by its hash.
#pragma once

#include "node/host/posix.hpp"
#include "overlay/sodium.hpp"
#include "protocol/files.hpp"

namespace potluck::host {

// Runners may be another user, so these directories are open to all; the one above them is not.
Fd make_shared_directory(int parent, const std::string& name);

class Folder {
 public:
  // `root` holds all the folders, and must stay open. Nothing is made until something is stored.
  Folder(int root, JobId job) : root_(root), name_(to_string(job)) {}

  [[nodiscard]] Fd open(const Hash& hash) const;
  [[nodiscard]] bool has(const Hash& hash) const;
  void remove(const Hash& hash) const;
  void read(const Content& content, const std::function<void(std::string_view)>& consume) const;
  void copy_to(const Content& content, int file) const;

  // Moves a file from the same file system in.
  void adopt(int directory, const std::string& name, const Hash& hash) const;
  void make_durable(std::span<const Blob> blobs) const;
  void remove_partial_files() const;
  void discard() const { try_to_remove(root_, name_); }

 private:
  friend class ContentWriter;
  [[nodiscard]] Fd make() const { return make_shared_directory(root_, name_); }

  int root_;
  std::string name_;
};

// Takes bytes piece by piece. Up to `inline_limit` they stay in memory; more go into the folder.
class ContentWriter {
 public:
  ContentWriter(Folder folder, std::size_t inline_limit) : folder_(std::move(folder)), inline_limit_(inline_limit) {}
  ContentWriter(const ContentWriter&) = delete;
  ContentWriter& operator=(const ContentWriter&) = delete;
  ~ContentWriter();

  [[nodiscard]] std::uint64_t size() const { return content_.size; }
  void append(std::string_view bytes);
  void replay(const std::function<void(std::string_view)>& consume) const;  // All that has been appended.

  // Throws, and keeps nothing, if a hash is `expected` and the bytes have another.
  Content finish(const std::optional<Hash>& expected = std::nullopt);

 private:
  struct Spill {
    Fd directory;
    std::string name;
    Fd file;
    sodium::Hasher hasher;
  };

  Folder folder_;
  std::size_t inline_limit_;
  Content content_;
  std::optional<Spill> spill_;
};

Hash hash_file(int file);
Hash hash_of(const Content& content);

}  // namespace potluck::host
