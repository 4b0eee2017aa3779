#include "testbed/sim/disk.hpp"

#include "protocol/invariant.hpp"
#include "protocol/limits.hpp"
#include "protocol/overloaded.hpp"
#include "testbed/sim/stand_in_crypto.hpp"

namespace potluck::sim {
namespace {

void append_to(Disk::StoredFile& file, std::string_view bytes) {
  const bool blank = bytes.empty() || (bytes.front() == '\0' && bytes.substr(1) == bytes.substr(0, bytes.size() - 1));
  if (!blank) {
    file.head.resize(file.size);
    file.head += bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  }
  file.size += bytes.size();
}

void replace(Disk::StoredFile& kept, Disk::StoredFile fresh) {
  kept = {std::move(fresh.head), fresh.size, kept.synced};
}

Hash hash_of(const Disk::StoredFile& file) {
  return StandInCrypto::digest(std::to_string(file.size) + ' ' + file.head);
}

}  // namespace

Recovered Disk::recover() {
  Recovered recovered{++boots_, membership_};
  for (const JobId id : submitted_) {
    const StoredJob& stored = jobs_.at(id);
    const JobStatus& status = stored.summary.status;
    if (status.over()) continue;
    recovered.ledgers.push_back(
        {stored.spec, stored.summary, {stored.results.begin() + status.ended(), stored.results.end()}});
  }
  arriving_.clear();
  std::erase_if(folders_, [this](const auto& entry) { return !jobs_.contains(entry.first); });
  return recovered;
}

void Disk::lose_unsynced_files() {
  for (auto& [job, folder] : folders_) std::erase_if(folder, [](const auto& entry) { return !entry.second.synced; });
}

Rows Disk::select(const Query& query) const {
  Rows rows;
  if (const auto* jobs = std::get_if<SelectJobs>(&query)) {
    for (auto id = submitted_.rbegin(); id != submitted_.rend() && rows.jobs.size() < jobs->limit; ++id) {
      if (jobs->range.contains(*id)) rows.jobs.push_back(jobs_.at(*id).summary.status);
    }
  } else if (const auto* spec = std::get_if<SelectSpec>(&query); spec != nullptr && jobs_.contains(spec->job)) {
    rows.spec = jobs_.at(spec->job).spec;
  } else if (const auto* results = std::get_if<SelectResults>(&query)) {
    rows.results = select_results(*results);
  }
  return rows;
}

void Disk::store(Record record) {
  std::visit(Overloaded{
                 [this](Membership& membership) { membership_ = std::move(membership); },
                 [this](NewJob& entry) {
                   const JobId id = entry.job->id();
                   invariant(jobs_.emplace(id, StoredJob{entry.job->signed_spec}).second);
                   submitted_.push_back(id);
                   for (const Shipment& shipment : entry.job->spec.shipments) sync(id, blobs_of(shipment.files));
                 },
                 [this](LedgerSummary& summary) {
                   LedgerSummary& stored = jobs_.at(summary.status.id).summary;
                   stored = std::move(summary);
                 },
                 [this](NewResult& entry) {
                   StoredJob& stored = jobs_.at(entry.job);
                   invariant(stored.by_task.emplace(entry.result.task, stored.results.size()).second);
                   sync(entry.job, blobs_of(entry.result));
                   stored.results.push_back(std::move(entry.result));
                   invariant(stored.results.size() == entry.position);
                 },
             },
             record);
}

void Disk::sync(JobId job, const std::vector<Blob>& blobs) {
  for (const Blob& blob : blobs) {
    invariant(find(job, blob.hash) != nullptr);
    folders_.at(job).at(blob.hash).synced = true;
  }
}

std::vector<Result> Disk::select_results(const SelectResults& query) const {
  const StoredJob& stored = jobs_.at(query.job);
  std::vector<Result> found;
  std::size_t bytes = 0;
  const auto has_room = [&] { return found.size() < query.limit && bytes < limits::page_bytes; };
  const auto take = [&](std::size_t index) { bytes += weight_of(found.emplace_back(stored.results[index])); };
  if (query.by_task) {
    for (auto entry = stored.by_task.upper_bound(Task{query.after});
         entry != stored.by_task.end() && entry->first <= Task{query.up_to} && has_room(); ++entry) {
      take(entry->second);
    }
  } else {
    for (std::size_t index = query.after; index < stored.results.size() && index < query.up_to && has_room(); ++index)
      take(index);
  }
  return found;
}

Content Disk::keep(JobId job, Bytes bytes, std::uint64_t size) {
  size = std::max(size, bytes.size());
  if (size <= limits::inline_bytes) {
    bytes.resize(size);
    return Content::of(std::move(bytes));
  }
  StoredFile file;
  append_to(file, bytes);
  file.size = size;
  Content content{size, true, hash_of(file)};
  replace(folders_[job][content.hash], std::move(file));
  return content;
}

Disk::StoredFile* Disk::find(JobId job, const Hash& hash) {
  const auto folder = folders_.find(job);
  return folder == folders_.end() || !folder->second.contains(hash) ? nullptr : &folder->second.at(hash);
}

event::ChunkRead Disk::read(const ReadChunk& read) {
  const ChunkRequest& request = read.request;
  const StoredFile* file = find(request.job, request.hash);
  if (file == nullptr || request.offset > file->size) return {read.peer, {request}};
  Bytes bytes = file->head.substr(std::min(request.offset, file->head.size()), request.size);
  bytes.resize(std::min<std::uint64_t>(request.size, file->size - request.offset));
  return {read.peer, {request, std::move(bytes)}};
}

event::ChunkWritten Disk::write(const WriteChunk& write) {
  event::ChunkWritten written{write.transfer, static_cast<std::uint32_t>(write.bytes.size())};
  if (write.offset > 0 && !arriving_.contains(write.transfer)) return written;  // It has failed already.
  StoredFile& partial = arriving_[write.transfer];
  invariant(partial.size == write.offset);
  append_to(partial, write.bytes);
  if (partial.size < write.blob.size) return written;
  StoredFile whole = std::move(arriving_.extract(write.transfer).mapped());
  if (hash_of(whole) == write.blob.hash) {
    replace(folders_[write.job][write.blob.hash], std::move(whole));
  } else {
    written.failure = "its bytes do not match its hash";
  }
  return written;
}

}  // namespace potluck::sim
