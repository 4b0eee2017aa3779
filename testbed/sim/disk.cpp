#include "testbed/sim/disk.hpp"

#include "protocol/invariant.hpp"
#include "protocol/limits.hpp"
#include "protocol/overloaded.hpp"
#include "testbed/sim/stand_in_crypto.hpp"

namespace potluck::sim {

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

Rows Disk::execute(const StoreRequest& request) {
  for (const Record& record : request.records) apply(record);
  Rows rows;
  if (const auto* jobs = std::get_if<SelectJobs>(&request.query)) {
    for (auto id = submitted_.rbegin(); id != submitted_.rend() && rows.jobs.size() < jobs->limit; ++id) {
      if (jobs->range.contains(*id)) rows.jobs.push_back(jobs_.at(*id).summary.status);
    }
  } else if (const auto* spec = std::get_if<SelectSpec>(&request.query); spec != nullptr && jobs_.contains(spec->job)) {
    rows.spec = jobs_.at(spec->job).spec;
  } else if (const auto* results = std::get_if<SelectResults>(&request.query)) {
    rows.results = select(*results);
  }
  return rows;
}

void Disk::apply(const Record& record) {
  std::visit(Overloaded{
                 [this](const Membership& membership) { membership_ = membership; },
                 [this](const NewJob& entry) {
                   invariant(jobs_.emplace(entry.job->id(), StoredJob{entry.job->signed_spec}).second);
                   submitted_.push_back(entry.job->id());
                 },
                 [this](const LedgerSummary& summary) { jobs_.at(summary.status.id).summary = summary; },
                 [this](const NewResult& entry) {
                   StoredJob& stored = jobs_.at(entry.job);
                   invariant(stored.by_task.emplace(entry.result.task, stored.results.size()).second);
                   stored.results.push_back(entry.result);
                   invariant(stored.results.size() == entry.position);
                   for (const Blob& blob : blobs_of(entry.result)) invariant(find(entry.job, blob.hash) != nullptr);
                 },
             },
             record);
}

std::vector<Result> Disk::select(const SelectResults& query) const {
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

Content Disk::keep(JobId job, Bytes bytes) {
  if (bytes.size() <= limits::inline_bytes) return Content::of(std::move(bytes));
  Content content{bytes.size(), true, StandInCrypto::digest(bytes)};
  folders_[job][content.hash] = std::move(bytes);
  return content;
}

Bytes* Disk::find(JobId job, const Hash& hash) {
  const auto folder = folders_.find(job);
  return folder == folders_.end() || !folder->second.contains(hash) ? nullptr : &folder->second.at(hash);
}

event::ChunkRead Disk::read(const ReadChunk& read) {
  const ChunkRequest& request = read.request;
  const Bytes* bytes = find(request.job, request.hash);
  const bool there = bytes != nullptr && request.offset <= bytes->size();
  return {read.peer, {request, there ? bytes->substr(request.offset, request.size) : ""}};
}

event::ChunkWritten Disk::write(const WriteChunk& write) {
  event::ChunkWritten written{write.transfer, static_cast<std::uint32_t>(write.bytes.size())};
  invariant(arriving_[write.transfer].size() == write.offset);
  if (arriving_[write.transfer].append(write.bytes).size() < write.blob.size) return written;
  Bytes whole = std::move(arriving_.extract(write.transfer).mapped());
  if (StandInCrypto::digest(whole) == write.blob.hash) {
    folders_[write.job][write.blob.hash] = std::move(whole);
  } else {
    written.failure = "its bytes do not match its hash";
  }
  return written;
}

}  // namespace potluck::sim
