#include "testbed/sim/disk.hpp"

#include <algorithm>

#include "protocol/invariant.hpp"
#include "protocol/limits.hpp"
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

StoredLedger Disk::ledger_of(const StoredJob& stored) const {
  StoredLedger ledger{stored.summary, stored.spec};
  if (!stored.summary.standing.removed) ledger.origin = origins_.at(stored.summary.standing.origin);
  for (const auto& [position, task] : stored.later) {
    ledger.later_results.push_back(stored.results.at(task));
    ledger.last_position = position;
  }
  for (const auto& [task, note] : stored.notes) ledger.notes.push_back(note);
  return ledger;
}

Recovered Disk::recover() {
  Recovered recovered{.boot = ++boots_, .membership = membership_, .any_expire = any_expire()};
  for (const JobId id : submitted_) {
    const StoredJob& stored = jobs_.at(id);
    if (!stored.summary.closed) recovered.ledgers.push_back(ledger_of(stored));
    if (stored.summary.closed && !stored.summary.ties.empty()) recovered.tied.push_back(stored.summary);
  }
  arriving_.clear();
  std::erase_if(folders_, [this](const auto& entry) {
    return !jobs_.contains(entry.first) || jobs_.at(entry.first).summary.standing.removed;
  });
  return recovered;
}

void Disk::lose_ledgers() {
  jobs_.clear();
  submitted_.clear();
  folders_.clear();
  membership_.forgetful = true;
}

void Disk::lose_unsynced_files() {
  for (auto& [job, folder] : folders_) std::erase_if(folder, [](const auto& entry) { return !entry.second.synced; });
}

bool Disk::any_expire() const {
  return std::ranges::any_of(jobs_, [](const auto& entry) { return entry.second.summary.expires; });
}

Rows Disk::select(const Query& query) {
  Rows rows;
  if (const auto* jobs = std::get_if<SelectJobs>(&query)) {
    rows.jobs = select_jobs(*jobs);
  } else if (const auto* ledger = std::get_if<SelectLedger>(&query); ledger != nullptr && has_job(ledger->job)) {
    rows.ledger = ledger_of(job(ledger->job));
  } else if (const auto* results = std::get_if<SelectResults>(&query); results != nullptr && has_job(results->job)) {
    rows.results = select_results(*results);
  } else if (std::holds_alternative<CountHour>(query)) {
    ++hours_;
    rows.any_expire = any_expire();
    for (const auto& [id, stored] : jobs_) {
      if (stored.summary.expires && stored.expires < hours_) rows.jobs.push_back(stored.summary);
    }
  }
  return rows;
}

std::vector<LedgerSummary> Disk::select_jobs(const SelectJobs& query) const {
  std::vector<LedgerSummary> found;
  const auto consider = [&](JobId id) {
    if (query.range.contains(id) && has_job(id) && (!query.own || job(id).own)) found.push_back(job(id).summary);
  };
  if (query.range.first == query.range.last) {
    consider(query.range.first);
  } else {
    for (auto id = submitted_.rbegin(); id != submitted_.rend() && found.size() < query.limit; ++id) consider(*id);
  }
  return found;
}

void Disk::store(Record record) {
  std::visit([this](auto& each) { write(each); }, record);
}

void Disk::write(const NewJob& entry) {
  const JobId id = entry.job->id();
  invariant(jobs_.emplace(id, StoredJob{.spec = entry.job->signed_spec, .own = entry.own}).second);
  submitted_.push_back(id);
  origins_[entry.job->spec.origin] = entry.origin;
  sync(id, blobs_of(entry.job->spec));
}

void Disk::write(LedgerSummary& summary) {
  const JobId id = summary.standing.job;
  if (summary.standing.removed && jobs_.try_emplace(id).second) submitted_.push_back(id);
  StoredJob& stored = jobs_.at(id);
  stored.later.erase(stored.later.begin(), stored.later.upper_bound(summary.position));
  stored.expires = hours_ + kept_hours;
  stored.summary = std::move(summary);
}

void Disk::write(NewResult& entry) {
  StoredJob& stored = jobs_.at(entry.job);
  const Task task = entry.result.task;
  sync(entry.job, blobs_of(entry.result));
  invariant(stored.results.emplace(task, std::move(entry.result)).second);
  invariant(entry.position > stored.summary.position && stored.later.emplace(entry.position, task).second);
}

void Disk::write(NewNote& entry) {
  if (const auto& checkpoint = entry.note.checkpoint) {
    if (StoredFile* file = find(entry.job, checkpoint->content.hash)) file->synced = true;
  }
  Note& stored = jobs_.at(entry.job).notes[entry.note.task];
  stored = std::move(entry.note);
}

void Disk::write(const DropResults& drop) {
  StoredJob& stored = jobs_.at(drop.job);
  for_each_among(stored.results, drop.tasks, [&stored](auto entry) { stored.results.erase(entry); });
  std::erase_if(stored.later, [&drop](const auto& entry) { return drop.tasks.contains(entry.second); });
}

void Disk::write(const DropJob& drop) {
  jobs_.erase(drop.job);
  std::erase(submitted_, drop.job);
}

void Disk::drop(JobId job, const Hash& hash) {
  if (has_files_of(job)) folders_.at(job).erase(hash);
}

void Disk::sync(JobId job, const std::vector<Blob>& blobs) {
  for (const Blob& blob : blobs) {
    invariant(find(job, blob.hash) != nullptr);
    folders_.at(job).at(blob.hash).synced = true;
  }
}

std::vector<Result> Disk::select_results(const SelectResults& query) const {
  const std::map<Task, Result>& stored = job(query.job).results;
  std::vector<Result> found;
  std::size_t bytes = 0;
  for (const TaskSet::Range range : query.tasks.ranges()) {
    for (auto entry = stored.lower_bound(Task{range.begin}); entry != stored.end() && entry->first < Task{range.end};
         ++entry) {
      if (found.size() == query.limit || bytes >= limits::page_bytes) return found;
      bytes += weight_of(found.emplace_back(entry->second));
    }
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
    written.corrupt = true;
  }
  return written;
}

}  // namespace potluck::sim
