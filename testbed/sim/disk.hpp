// What a simulated machine has made durable. It outlives the node.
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

  Recovered recover();

  // Trips an invariant on a second result for a task, or on a record that names a missing file.
  Rows execute(const StoreRequest& request);

  [[nodiscard]] const StoredJob& job(JobId id) const { return jobs_.at(id); }

  // Small contents stay inline.
  Content keep(JobId job, Bytes bytes);
  [[nodiscard]] Bytes* find(JobId job, const Hash& hash);
  [[nodiscard]] bool has_files_of(JobId job) const { return folders_.contains(job); }

  event::ChunkRead read(const ReadChunk& read);
  event::ChunkWritten write(const WriteChunk& write);
  void abandon(RequestId transfer) { arriving_.erase(transfer); }
  [[nodiscard]] bool has_partial_files() const { return !arriving_.empty(); }
  void drop(JobId job) { folders_.erase(job); }

 private:
  void apply(const Record& record);
  [[nodiscard]] std::vector<Result> select(const SelectResults& query) const;

  std::uint64_t boots_ = 0;
  Membership membership_;
  std::map<JobId, StoredJob> jobs_;
  std::vector<JobId> submitted_;  // Oldest first.
  std::map<JobId, std::map<Hash, Bytes>> folders_;
  std::map<RequestId, Bytes> arriving_;
};

}  // namespace potluck::sim
