// What a simulated machine has stored. It outlives the node.
#pragma once

#include <map>

#include "node/core/events.hpp"

namespace potluck::sim {

class Disk {
 public:
  struct StoredJob {
    Signed spec;
    LedgerSummary summary;
    std::vector<Result> results;  // By position.
    std::map<Task, std::size_t> by_task;
  };

  // The zeros at a file's end take no memory, so a simulation can move gigabytes.
  struct StoredFile {
    Bytes head;
    std::uint64_t size = 0;
    bool synced = false;  // A durable record names it.
  };

  Recovered recover();
  void lose_unsynced_files();

  // Trips an invariant where SQLite would refuse: on a second result for a task, or a missing file.
  void store(Record record);
  [[nodiscard]] Rows select(const Query& query) const;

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

 private:
  void sync(JobId job, const std::vector<Blob>& blobs);
  [[nodiscard]] std::vector<Result> select_results(const SelectResults& query) const;

  std::uint64_t boots_ = 0;
  Membership membership_;
  std::map<JobId, StoredJob> jobs_;
  std::vector<JobId> submitted_;  // Oldest first.
  std::map<JobId, std::map<Hash, StoredFile>> folders_;
  std::map<RequestId, StoredFile> arriving_;
};

}  // namespace potluck::sim
