// What a simulated machine has stored. It outlives the node.
#pragma once

#include <map>

#include "node/core/events.hpp"

namespace potluck::sim {

class Disk {
 public:
  struct StoredJob {
    LedgerSummary summary;
    Signed spec;
    bool own = false;
    std::map<Task, Result> results;
    std::map<std::uint32_t, Task> later;  // By position: those that the summary does not count.
    std::map<Task, Note> notes;
    std::uint64_t expires = 0;
  };

  // The zeros at a file's end take no memory, so a simulation can move gigabytes.
  struct StoredFile {
    Bytes head;
    std::uint64_t size = 0;
    bool synced = false;  // A durable record names it.
  };

  Recovered recover();
  void lose_unsynced_files();

  // As when the database is found damaged.
  void lose_ledgers();

  // Trips an invariant where SQLite would refuse: on a second result for a task, or a missing file.
  void store(Record record);
  Rows select(const Query& query);

  [[nodiscard]] bool has_job(JobId id) const { return jobs_.contains(id); }
  [[nodiscard]] const StoredJob& job(JobId id) const { return jobs_.at(id); }

  // Padded with zeros to `size`, if that is more. Small contents stay inline.
  Content keep(JobId job, Bytes bytes, std::uint64_t size = 0);
  [[nodiscard]] StoredFile* find(JobId job, const Hash& hash);
  [[nodiscard]] bool has_files_of(JobId job) const { return folders_.contains(job); }

  event::ChunkRead read(const ReadChunk& read);
  event::ChunkWritten write(const WriteChunk& write);
  void abandon(RequestId transfer) { arriving_.erase(transfer); }
  [[nodiscard]] bool has_partial_files() const { return !arriving_.empty(); }
  void drop(JobId job) { folders_.erase(job); }
  void drop(JobId job, const Hash& hash);
  [[nodiscard]] std::size_t count_files_of(JobId job) const { return has_files_of(job) ? folders_.at(job).size() : 0; }

 private:
  void sync(JobId job, const std::vector<Blob>& blobs);
  void write(Membership& membership) { membership_ = std::move(membership); }
  void write(const NewJob& entry);
  void write(LedgerSummary& summary);
  void write(NewResult& entry);
  void write(NewNote& entry);
  void write(const DropNote& drop) { jobs_.at(drop.job).notes.erase(drop.task); }
  void write(const DropResults& drop);
  void write(const DropJob& drop);
  [[nodiscard]] std::vector<LedgerSummary> select_jobs(const SelectJobs& query) const;
  [[nodiscard]] std::vector<Result> select_results(const SelectResults& query) const;
  [[nodiscard]] StoredLedger ledger_of(const StoredJob& stored) const;
  [[nodiscard]] bool any_expire() const;

  std::uint64_t boots_ = 0;
  std::uint64_t hours_ = 0;
  Membership membership_;
  std::map<JobId, StoredJob> jobs_;
  std::map<NodeId, Passport> origins_;  // The latest of each, to save memory.
  std::vector<JobId> submitted_;        // Oldest first.
  std::map<JobId, std::map<Hash, StoredFile>> folders_;
  std::map<RequestId, StoredFile> arriving_;
};

}  // namespace potluck::sim
