#include "node/host/disk.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>

namespace potluck::host {

Disk::Disk(Loop& loop, const Home& home, EventSink tell)
    : loop_(loop),
      tell_(std::move(tell)),
      folders_(make_shared_directory(AT_FDCWD, home.folders())),
      workspaces_(make_shared_directory(AT_FDCWD, home.workspaces())),
      store_(home.database(), folders_.get()) {}

Recovered Disk::recover() {
  for (const std::string& name : list_directory(folders_.get())) {
    const auto job = jobs_starting_with(name);
    if (job && !store_.has_job(job->first)) remove_tree(folders_.get(), name);
  }
  // A killed node's runners may still be clearing up after themselves, so this is allowed to fail.
  file_thread_->submit([this, leftovers = list_directory(workspaces_.get())] {
    for (const std::string& name : leftovers) try_to_remove(workspaces_.get(), name);
  });
  Recovered recovered = store_.recover();
  for (const UnfinishedLedger& ledger : recovered.ledgers)
    Folder(folders_.get(), ledger.summary.status.id).remove_partial_files();
  return recovered;
}

void Disk::release_memory() {
  store_thread_->submit([this] {
    store_.release_memory();
    std::ignore = malloc_trim(0);
  });
}

void Disk::report(Event event) {
  loop_.post([this, event = std::move(event)]() mutable { tell_(std::move(event)); });
}

void Disk::apply(std::vector<StoreRequest> requests) {
  std::ranges::move(requests, std::back_inserter(queued_));
  if (!committing_) commit();
}

void Disk::commit() {  // NOLINT(misc-no-recursion): called back, never nested.
  committing_ = !queued_.empty();
  if (!committing_) return;
  store_thread_->submit([this, requests = std::exchange(queued_, {})] {
    try {
      loop_.post([this, answers = store_.execute(requests)]() mutable {
        for (Rows& rows : answers) tell_(event::Stored{std::move(rows)});
        commit();
      });
    } catch (...) {
      loop_.post([failure = std::current_exception()] { std::rethrow_exception(failure); });
    }
  });
}

void Disk::apply(std::vector<FileEffect> effects) {
  if (effects.empty()) return;
  file_thread_->submit([this, effects = std::move(effects)] {
    for (const FileEffect& effect : effects) std::visit([this](const auto& each) { perform(each); }, effect);
  });
}

void Disk::perform(const ReadChunk& read) {
  const ChunkRequest& request = read.request;
  Bytes bytes(request.size, '\0');
  try {
    const Fd file = Folder(folders_.get(), request.job).open(request.hash);
    bytes.resize(check(pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(request.offset)), "read"));
  } catch (const std::system_error&) {
    bytes.clear();
  }
  report(event::ChunkRead{read.peer, {request, std::move(bytes)}});
}

void Disk::perform(const WriteChunk& write) {
  event::ChunkWritten written{write.transfer, static_cast<std::uint32_t>(write.bytes.size())};
  if (write.offset == 0) arrivals_.try_emplace(write.transfer, Folder(folders_.get(), write.job), 0);
  const auto arrival = arrivals_.find(write.transfer);
  if (arrival == arrivals_.end()) return;  // It has failed already.
  try {
    ContentWriter& writer = arrival->second;
    writer.append(write.bytes);
    if (writer.size() == write.blob.size) {
      writer.finish(write.blob.hash);
      arrivals_.erase(arrival);
    }
  } catch (const std::runtime_error& error) {
    written.failure = error.what();
    arrivals_.erase(arrival);
  }
  report(std::move(written));
}

void Disk::perform(const DropFolder& drop) { Folder(folders_.get(), drop.job).discard(); }

}  // namespace potluck::host
