#include "node/core/file_exchange.hpp"

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr std::size_t transfers_per_source = 64;

}  // namespace

void FileExchange::release(JobId job) {
  Folder& folder = folders_.at(job);
  if (--folder.users > 0) return;
  if (!folder.kept) drop_unless_kept(job);
  const std::map<Hash, RequestId> abandoned = std::move(folder.arriving);
  folders_.erase(job);
  for (const auto& [hash, id] : abandoned) {
    transfers_.at(id).wants.clear();
    finish(id, false);
  }
}

void FileExchange::drop_unless_kept(JobId job) {
  journal_.read(SelectJobs{{job, job}, 1}, [this, job](const Rows& rows) {
    const bool kept = !rows.jobs.empty() && !rows.jobs.front().standing.removed;
    if (!kept && !folders_.contains(job)) out_.emplace_back(DropFolder{job});
  });
}

std::string FileExchange::write_failure(JobId job, Instant since) const {
  const auto& [when, failure] = folders_.at(job).trouble;
  return when >= since ? failure : "";
}

void FileExchange::note_present(JobId job, const std::vector<Blob>& blobs) {
  for (const Blob& blob : blobs) folders_.at(job).present.insert(blob.hash);
}

void FileExchange::pin(JobId job, const Checkpoint& checkpoint) {
  if (checkpoint.content.stored) ++folders_.at(job).pins[checkpoint.content.hash];
}

void FileExchange::unpin(JobId job, const Checkpoint& checkpoint) {
  const auto folder = folders_.find(job);
  if (!checkpoint.content.stored || folder == folders_.end()) return;
  const auto pins = folder->second.pins.find(checkpoint.content.hash);
  if (pins == folder->second.pins.end() || --pins->second > 0) return;
  folder->second.pins.erase(pins);
  folder->second.present.erase(checkpoint.content.hash);
  out_.emplace_back(DropBlob{job, checkpoint.content.hash});
}

void FileExchange::fetch(JobId job, NodeId from, const std::vector<Blob>& blobs, Callback callback) {
  const auto want = std::make_shared<Want>(Want{from, 0, std::move(callback)});
  for (const Blob& blob : blobs) {
    if (from == context_.self() || folders_.at(job).present.contains(blob.hash)) continue;
    ++want->missing;
    need(job, blob, want);
  }
  if (want->missing == 0) {
    want->callback(true);
  } else {
    request_more(from);
  }
}

void FileExchange::need(JobId job, const Blob& blob, const std::shared_ptr<Want>& want) {
  RequestId& id = folders_.at(job).arriving[blob.hash];
  if (id == RequestId{}) {
    id = context_.new_request();
    transfers_[id] = {.job = job, .blob = blob, .from = want->from};
    if (!sources_.contains(want->from)) links_.watch(want->from);
    sources_[want->from].waiting.push_back(id);
  }
  transfers_.at(id).wants.push_back(want);
}

void FileExchange::request_more(NodeId peer) {
  const auto found = sources_.find(peer);
  if (found == sources_.end()) return;
  Source& source = found->second;
  std::uint64_t in_flight = 0;
  for (const RequestId id : source.active) in_flight += transfers_.at(id).requested - transfers_.at(id).written;

  while (!source.waiting.empty() && in_flight < limits::chunk_window_bytes) {
    const RequestId id = source.waiting.front();
    const auto entry = transfers_.find(id);
    if (entry != transfers_.end() && !source.active.contains(id) && source.active.size() == transfers_per_source) break;
    source.waiting.pop_front();
    if (entry == transfers_.end()) continue;
    Transfer& transfer = entry->second;
    const auto size =
        static_cast<std::uint32_t>(std::min(limits::chunk_bytes, transfer.blob.size - transfer.requested));
    links_.send(peer, ChunkRequest{transfer.job, transfer.blob.hash, transfer.requested, size});
    transfer.requested += size;
    in_flight += size;
    source.active.insert(id);
    // Taking turns keeps a small file from waiting for a huge one.
    if (transfer.requested < transfer.blob.size) {
      const auto ahead = std::min(source.waiting.size(), transfers_per_source - source.active.size());
      source.waiting.insert(source.waiting.begin() + static_cast<std::ptrdiff_t>(ahead), id);
    }
  }
  if (source.waiting.empty() && source.active.empty()) {
    sources_.erase(found);
    links_.unwatch(peer);
  }
}

void FileExchange::on_request(NodeId peer, ChunkRequest request) {
  request.size = std::min<std::uint32_t>(request.size, limits::chunk_bytes);
  out_.emplace_back(ReadChunk{peer, request});
}

void FileExchange::on_chunk(NodeId peer, Chunk chunk) {
  const ChunkRequest& request = chunk.request;
  const auto folder = folders_.find(request.job);
  if (folder == folders_.end() || !folder->second.arriving.contains(request.hash)) return;
  const RequestId id = folder->second.arriving.at(request.hash);
  Transfer& transfer = transfers_.at(id);
  if (transfer.from != peer || request.offset != transfer.received ||
      request.offset + request.size > transfer.requested) {
    return;  // Meant for an earlier try.
  }
  if (chunk.bytes.size() != request.size) {
    finish(id, false);
    return;
  }
  transfer.received += request.size;
  out_.emplace_back(WriteChunk{id, transfer.job, transfer.blob, request.offset, std::move(chunk.bytes)});
}

void FileExchange::on_written(const event::ChunkWritten& written) {
  const auto found = transfers_.find(written.transfer);
  if (found == transfers_.end()) return;
  Transfer& transfer = found->second;
  transfer.written += written.size;
  if (!written.failure.empty()) {
    context_.log.push_back(sprint("cannot keep a file of job {}: {}", to_string(transfer.job), written.failure));
    if (!written.corrupt) folders_.at(transfer.job).trouble = {context_.now(), written.failure};
    finish(written.transfer, false);
  } else if (transfer.written == transfer.blob.size) {
    finish(written.transfer, true);
  } else {
    request_more(transfer.from);
  }
}

void FileExchange::on_peer_down(NodeId peer) {
  const auto source = sources_.extract(peer);
  if (!source) return;
  links_.unwatch(peer);
  std::set<RequestId> failed = source.mapped().active;
  failed.insert(source.mapped().waiting.begin(), source.mapped().waiting.end());
  for (const RequestId id : failed) finish(id, false);
}

void FileExchange::finish(RequestId id, bool fetched) {
  const auto entry = transfers_.extract(id);
  if (!entry) return;
  const Transfer& transfer = entry.mapped();
  if (!fetched && transfer.received > 0) out_.emplace_back(AbandonTransfer{id});
  if (const auto source = sources_.find(transfer.from); source != sources_.end()) source->second.active.erase(id);
  if (const auto folder = folders_.find(transfer.job); folder != folders_.end()) {
    folder->second.arriving.erase(transfer.blob.hash);
    if (fetched) folder->second.present.insert(transfer.blob.hash);
  }
  for (const std::shared_ptr<Want>& want : transfer.wants) {
    if (!want->callback || !folders_.contains(transfer.job)) continue;
    if (!fetched && want->from != transfer.from) {
      need(transfer.job, transfer.blob, want);
      request_more(want->from);
    } else if (!fetched || --want->missing == 0) {
      std::exchange(want->callback, nullptr)(fetched);
    }
  }
  request_more(transfer.from);
}

}  // namespace potluck
