// Moves stored contents between nodes, a chunk at a time, pulled by the node that wants them.
// Each job has a folder on each node that needs its files.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "node/core/events.hpp"
#include "node/core/journal.hpp"
#include "overlay/links.hpp"

namespace potluck {

class FileExchange {
 public:
  using Callback = std::function<void(bool fetched)>;

  FileExchange(Context& context, Links& links, Journal& journal, std::vector<FileEffect>& out)
      : context_(context), links_(links), journal_(journal), out_(out) {}

  // A folder goes with its last user, unless this node keeps the job.
  void retain(JobId job) { ++folders_[job].users; }
  void release(JobId job);
  void set_kept(JobId job, bool kept) { folders_.at(job).kept = kept; }
  [[nodiscard]] bool is_kept(JobId job) const { return folders_.at(job).kept; }
  [[nodiscard]] std::string write_failure(JobId job, Instant since) const;  // Empty if this disk has had none.
  void note_present(JobId job, const std::vector<Blob>& blobs);

  // A checkpoint goes with its last pin. The folder must be retained when it is pinned.
  void pin(JobId job, const Checkpoint& checkpoint);
  void unpin(JobId job, const Checkpoint& checkpoint);

  // Calls back at once if nothing is missing. The folder must be retained.
  void fetch(JobId job, NodeId from, const std::vector<Blob>& blobs, Callback callback);

  void on_request(NodeId peer, ChunkRequest request);
  void on_chunk(NodeId peer, Chunk chunk);
  void on_written(const event::ChunkWritten& written);
  void on_peer_down(NodeId peer);

 private:
  struct Want {
    NodeId from;
    std::size_t missing = 0;
    Callback callback;  // Empty once called.
  };

  struct Transfer {
    JobId job{};
    Blob blob;
    NodeId from;
    std::uint64_t requested = 0;
    std::uint64_t received = 0;
    std::uint64_t written = 0;
    std::vector<std::shared_ptr<Want>> wants;
  };

  struct Folder {
    std::size_t users = 0;
    bool kept = false;  // Known to be.
    std::pair<Instant, std::string> trouble;
    std::set<Hash> present;
    std::map<Hash, std::size_t> pins;
    std::map<Hash, RequestId> arriving;
  };

  struct Source {
    std::deque<RequestId> waiting;  // Transfers with chunks still to ask for.
    std::set<RequestId> active;
  };

  void drop_unless_kept(JobId job);
  void need(JobId job, const Blob& blob, const std::shared_ptr<Want>& want);
  void request_more(NodeId peer);
  void finish(RequestId id, bool fetched);

  Context& context_;
  Links& links_;
  Journal& journal_;
  std::vector<FileEffect>& out_;
  std::map<JobId, Folder> folders_;
  std::map<RequestId, Transfer> transfers_;
  std::map<NodeId, Source> sources_;
};

}  // namespace potluck
