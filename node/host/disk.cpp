#include "node/host/disk.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "protocol/codec.hpp"
#include "protocol/text.hpp"

namespace potluck::host {

Disk::Disk(Loop& loop, const Home& home, const Log& log, EventSink tell)
    : loop_(loop),
      home_(home),
      log_(log),
      tell_(std::move(tell)),
      workspaces_(make_shared_directory(AT_FDCWD, home.workspaces())) {}

Recovered Disk::open() {
  folders_ = make_shared_directory(AT_FDCWD, home_.folders());
  Store& store = store_.emplace(home_.database(), folders_.get());
  Recovered recovered = store.recover();
  if (!recovered.membership.chain.empty()) return recovered;
  const auto spare = decode<Membership>(
      std::filesystem::exists(home_.spare_membership()) ? read_file(home_.spare_membership()).value_or("") : "");
  if (!spare) return recovered;
  const std::string loss = sprint("{} is missing or empty", cited(home_.database()));
  if (!list_directory(folders_.get()).empty()) throw DamagedStore(loss);
  if (warning_.empty()) warn(loss + ", so the node starts with a new database");
  // More than it can have started so far.
  store.skip_boots(std::chrono::floor<std::chrono::seconds>(now().wall.time_since_epoch()).count());
  store.execute(
      std::array{StoreRequest{{Membership{.chain = spare->chain, .peers = spare->peers, .forgetful = true}}}});
  return store.recover();
}

void Disk::set_aside(const DamagedStore& damage) {
  namespace fs = std::filesystem;
  std::string aside = home_.data() + "/damaged-XXXXXX";
  if (mkdtemp(aside.data()) == nullptr) fail("make a directory in", home_.data());
  // Before it is closed, so that closing writes nothing into a file of that name.
  for (const fs::path path :
       {home_.folders(), home_.database() + "-wal", home_.database() + "-shm", home_.database()}) {
    if (fs::exists(path)) fs::rename(path, aside / path.filename());
  }
  store_.reset();
  warn(sprint("the database is damaged ({}), and has been set aside in {}", damage.what(), cited(aside)));
}

void Disk::warn(const std::string& loss) {
  warning_ = loss + "; its jobs are fetched back from their other keepers";
  log_.write(warning_);
}

Recovered Disk::recover() {
  Recovered recovered;
  try {
    recovered = open();
  } catch (const DamagedStore& damage) {
    set_aside(damage);
    recovered = open();
  }
  for (const std::string& name : list_directory(folders_.get())) {
    const auto job = jobs_starting_with(name);
    if (job && store_ && !store_->has_job(job->first)) remove_tree(folders_.get(), name);
  }
  // A killed node's runners may still be clearing up after themselves, so this is allowed to fail.
  file_thread_->submit([this, leftovers = list_directory(workspaces_.get())] {
    for (const std::string& name : leftovers) try_to_remove(workspaces_.get(), name);
  });
  for (const StoredLedger& ledger : recovered.ledgers)
    Folder(folders_.get(), ledger.summary.status.id).remove_partial_files();
  return recovered;
}

void Disk::release_memory() {
  store_thread_->submit([this] {
    if (store_) store_->release_memory();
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

std::vector<Rows> Disk::execute(const std::vector<StoreRequest>& requests) {
  try {
    std::vector<Rows> answers = store_.value().execute(requests);  // NOLINT(bugprone-unchecked-optional-access)
    for (const StoreRequest& request : requests) {
      for (const Record& record : request.records) {
        if (const auto* membership = std::get_if<Membership>(&record)) keep_spare(*membership);
      }
    }
    return answers;
  } catch (const DamagedStore& damage) {
    set_aside(damage);
    throw std::runtime_error(warning_ + " at the next `potluck up`");
  }
}

// Without the tickets, which an old copy would let be used again. The node can do without it.
void Disk::keep_spare(const Membership& membership) {
  file_thread_->submit([this, bytes = encode(Membership{.chain = membership.chain, .peers = membership.peers})] {
    try {
      replace_file(home_.spare_membership(), bytes);
    } catch (const std::system_error& error) {
      log_.write(error.what());
    }
  });
}

void Disk::commit() {  // NOLINT(misc-no-recursion): called back, never nested.
  committing_ = !queued_.empty();
  if (!committing_) return;
  store_thread_->submit([this, requests = std::exchange(queued_, {})] {
    try {
      loop_.post([this, answers = execute(requests)]() mutable {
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
    written.corrupt = dynamic_cast<const std::system_error*>(&error) == nullptr;
    arrivals_.erase(arrival);
  }
  report(std::move(written));
}

void Disk::perform(const DropFolder& drop) { Folder(folders_.get(), drop.job).discard(); }

void Disk::perform(const DropBlob& drop) { Folder(folders_.get(), drop.job).remove(drop.hash); }

}  // namespace potluck::host
