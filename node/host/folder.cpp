#include "node/host/folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "protocol/text.hpp"

namespace potluck::host {
namespace {

constexpr mode_t readable_by_all = 0644;
constexpr std::string_view partial_prefix = "partial-";

}  // namespace

Fd make_shared_directory(int parent, const std::string& name) {
  if (mkdirat(parent, name.c_str(), ACCESSPERMS) != 0 && errno != EEXIST) fail("make the directory", name);
  Fd directory = open_directory(parent, name);
  fchmod(directory.get(), ACCESSPERMS);
  return directory;
}

Fd Folder::open(const Hash& hash) const { return open_at(root_, name_ + "/" + to_string(hash), O_RDONLY); }

bool Folder::has(const Hash& hash) const {
  return faccessat(root_, (name_ + "/" + to_string(hash)).c_str(), F_OK, 0) == 0;
}

void Folder::remove(const Hash& hash) const { unlinkat(root_, (name_ + "/" + to_string(hash)).c_str(), 0); }

void Folder::read(const Content& content, const std::function<void(std::string_view)>& consume) const {
  if (content.stored) {
    read_pieces(open(content.hash).get(), consume);
  } else {
    consume(content.bytes);
  }
}

void Folder::copy_to(const Content& content, int file) const {
  if (content.stored) {
    copy_all(open(content.hash).get(), file);
  } else {
    write_all(file, content.bytes);
  }
}

void Folder::adopt(int directory, const std::string& name, const Hash& hash) const {
  check(renameat(directory, name.c_str(), make().get(), to_string(hash).c_str()), "keep", name);
}

void Folder::make_durable(std::span<const Blob> blobs) const {
  if (blobs.empty()) return;
  // Starting all the writes first lets one commit of the file system's journal cover them.
  for (const Blob& blob : blobs) sync_file_range(open(blob.hash).get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  for (const Blob& blob : blobs) check(fdatasync(open(blob.hash).get()), "write a file of job", name_);
  check(fsync(make().get()), "write the files of job", name_);
  check(fsync(root_), "write the files of job", name_);
}

void Folder::remove_partial_files() const {
  if (faccessat(root_, name_.c_str(), F_OK, 0) != 0) return;
  const Fd directory = open_directory(root_, name_);
  for (const std::string& name : list_directory(directory.get())) {
    if (name.starts_with(partial_prefix)) unlinkat(directory.get(), name.c_str(), 0);
  }
}

ContentWriter::~ContentWriter() {
  if (spill_) unlinkat(spill_->directory.get(), spill_->name.c_str(), 0);
}

void ContentWriter::append(std::string_view bytes) {
  content_.size += bytes.size();
  if (content_.size <= inline_limit_) {
    content_.bytes += bytes;
    return;
  }
  if (!spill_) {
    Spill spill{.directory = folder_.make(), .name = sprint("{}{:x}", partial_prefix, sodium::random_number())};
    spill.file = open_at(spill.directory.get(), spill.name, O_RDWR | O_CREAT | O_EXCL, readable_by_all);
    fchmod(spill.file.get(), readable_by_all);
    spill_.emplace(std::move(spill));
  }
  const Bytes held = std::exchange(content_.bytes, {});
  for (const std::string_view piece : {std::string_view(held), bytes}) {
    spill_->hasher.add(piece);
    write_all(spill_->file.get(), piece);
  }
}

void ContentWriter::replay(const std::function<void(std::string_view)>& consume) const {
  if (spill_) {
    check(lseek(spill_->file.get(), 0, SEEK_SET), "read", spill_->name);
    read_pieces(spill_->file.get(), consume);
  } else {
    consume(content_.bytes);
  }
}

Content ContentWriter::finish(const std::optional<Hash>& expected) {
  if (spill_) {
    content_.stored = true;
    content_.hash = spill_->hasher.finish();
  }
  if (expected && (!spill_ || content_.hash != *expected)) throw std::runtime_error("its bytes do not match its hash");
  if (spill_) folder_.adopt(spill_->directory.get(), spill_->name, content_.hash);
  spill_.reset();
  return std::move(content_);
}

Hash hash_of(const Content& content) { return content.stored ? content.hash : sodium::hash(content.bytes); }

Hash hash_file(int file) {
  sodium::Hasher hasher;
  read_pieces(file, [&hasher](std::string_view piece) { hasher.add(piece); });
  return hasher.finish();
}

}  // namespace potluck::host
