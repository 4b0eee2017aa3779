#include "node/host/store.hpp"

#include <sqlite3.h>

#include <algorithm>

#include "node/host/folder.hpp"
#include "protocol/codec.hpp"
#include "protocol/limits.hpp"
#include "protocol/overloaded.hpp"
#include "protocol/text.hpp"

namespace potluck::host {
namespace {

constexpr std::int64_t format_version = 1;

// The blobs are Cap'n Proto messages: Membership, LedgerSummary, Signed (a JobSpec) and Result.
constexpr const char* schema = R"(
  BEGIN;
  CREATE TABLE node (boot INTEGER NOT NULL, membership BLOB);
  INSERT INTO node VALUES (0, NULL);
  CREATE TABLE specs (job INTEGER PRIMARY KEY, spec BLOB NOT NULL);
  CREATE TABLE jobs (number INTEGER PRIMARY KEY, job INTEGER NOT NULL UNIQUE, ended INTEGER NOT NULL,
                     summary BLOB NOT NULL);
  CREATE INDEX unfinished ON jobs (number) WHERE NOT ended;
  CREATE TABLE results (job INTEGER NOT NULL, position INTEGER NOT NULL, task INTEGER NOT NULL, result BLOB NOT NULL,
                        UNIQUE (job, position), UNIQUE (job, task));
  PRAGMA user_version = 1;
  COMMIT;
)";

std::vector<Blob> blobs_of(const JobSpec& spec) {
  std::vector<Blob> blobs;
  for (const Shipment& shipment : spec.shipments) {
    for (const File& file : shipment.files) append_blob(blobs, file.content);
  }
  return blobs;
}

}  // namespace

// One use of a prepared statement.
class Store::Statement {
 public:
  Statement(const Store& store, sqlite3_stmt* statement) : store_(store), statement_(statement, sqlite3_reset) {}

  template <class Value>
  void bind(const Value& value) {
    if constexpr (std::is_same_v<Value, Bytes>) {
      store_.check(sqlite3_bind_blob64(statement_.get(), ++bound_, value.data(), value.size(), SQLITE_TRANSIENT));
    } else {
      store_.check(sqlite3_bind_int64(statement_.get(), ++bound_, static_cast<std::int64_t>(value)));
    }
  }

  // False when there is no further row.
  bool step() {
    const int status = sqlite3_step(statement_.get());
    store_.check(status);
    return status == SQLITE_ROW;
  }

  [[nodiscard]] std::int64_t number(int column) const { return sqlite3_column_int64(statement_.get(), column); }

  template <class Value>
  [[nodiscard]] Value value(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
    auto decoded = decode<Value>({bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))});
    if (!decoded) throw std::runtime_error(sprint("{} holds a damaged record", cited(store_.path_)));
    return std::move(*decoded);
  }

 private:
  const Store& store_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  int bound_ = 0;
};

void Store::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }
void Store::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

void Store::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  throw std::runtime_error(sprint("cannot use {}: {}", cited(path_), sqlite3_errmsg(database_.get())));
}

void Store::script(const char* sql) { check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr)); }

template <class... Values>
Store::Statement Store::query(const char* sql, const Values&... values) {
  auto& prepared = prepared_[sql];
  if (!prepared) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr));
    prepared.reset(statement);
  }
  Statement statement(*this, prepared.get());
  (statement.bind(values), ...);
  return statement;
}

Store::Store(std::string path, int folders) : path_(std::move(path)), folders_(folders) {
  sqlite3* database = nullptr;
  const int status = sqlite3_open(path_.c_str(), &database);
  database_.reset(database);
  check(status);
  sqlite3_busy_timeout(database, 10'000);
  const std::int64_t version = [this] {
    Statement row = query("PRAGMA user_version");
    return row.step() ? row.number(0) : 0;
  }();
  if (version > format_version) {
    throw std::runtime_error(
        sprint("{} was written by a newer potluck (format {}); upgrade this one", cited(path_), version));
  }
  script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -1024;"
      "PRAGMA journal_size_limit = 16777216");
  if (version == 0) script(schema);
}

Recovered Store::recover() {
  script("UPDATE node SET boot = boot + 1");
  Recovered recovered;
  if (Statement row = query("SELECT boot, membership IS NOT NULL, membership FROM node"); row.step()) {
    recovered.boot = row.number(0);
    if (row.number(1) != 0) recovered.membership = row.value<Membership>(2);
  }
  for (Statement row = query("SELECT spec, summary FROM jobs JOIN specs USING (job) WHERE NOT ended ORDER BY number");
       row.step();) {
    UnfinishedLedger ledger{row.value<Signed>(0), row.value<LedgerSummary>(1)};
    const JobStatus& status = ledger.summary.status;
    ledger.later_results = read_results({status.id, false, status.ended(), limits::tasks, limits::tasks}, SIZE_MAX);
    recovered.ledgers.push_back(std::move(ledger));
  }
  return recovered;
}

void Store::release_memory() { sqlite3_db_release_memory(database_.get()); }

bool Store::has_job(JobId job) { return query("SELECT 1 FROM jobs WHERE job = ?", job).step(); }

std::vector<Rows> Store::execute(std::span<const StoreRequest> requests) {
  std::map<JobId, std::vector<Blob>> blobs;
  for (const StoreRequest& request : requests) {
    for (const Record& record : request.records) {
      if (const auto* job = std::get_if<NewJob>(&record)) blobs[job->job->id()] = blobs_of(job->job->spec);
      if (const auto* entry = std::get_if<NewResult>(&record)) {
        std::ranges::copy(potluck::blobs_of(entry->result), std::back_inserter(blobs[entry->job]));
      }
    }
  }
  for (const auto& [job, named] : blobs) Folder(folders_, job).make_durable(named);

  query("BEGIN").step();
  std::vector<Rows> answers;
  for (const StoreRequest& request : requests) {
    for (const Record& record : request.records) write(record);
    answers.push_back(read(request.query));
  }
  query("COMMIT").step();
  return answers;
}

void Store::write(const Record& record) {
  std::visit(
      Overloaded{
          [this](const Membership& membership) { query("UPDATE node SET membership = ?", encode(membership)).step(); },
          [this](const NewJob& entry) {
            query("INSERT INTO specs VALUES (?, ?)", entry.job->id(), encode(entry.job->signed_spec)).step();
          },
          [this](const LedgerSummary& summary) {
            query(
                "INSERT INTO jobs (job, ended, summary) VALUES (?1, ?2, ?3) "
                "ON CONFLICT (job) DO UPDATE SET ended = ?2, summary = ?3",
                summary.status.id, summary.status.over(), encode(summary))
                .step();
          },
          [this](const NewResult& entry) {
            query("INSERT INTO results VALUES (?, ?, ?, ?)", entry.job, entry.position, entry.result.task,
                  encode(entry.result))
                .step();
          },
      },
      record);
}

Rows Store::read(const Query& question) {
  Rows rows;
  if (const auto* jobs = std::get_if<SelectJobs>(&question)) {
    // Without the hint, the newest job of all would be found by sorting every one.
    const bool all = jobs->range.first == every_job().first && jobs->range.last == every_job().last;
    Statement row =
        query(all ? "SELECT summary FROM jobs NOT INDEXED WHERE job BETWEEN ? AND ? ORDER BY number DESC LIMIT ?"
                  : "SELECT summary FROM jobs WHERE job BETWEEN ? AND ? ORDER BY number DESC LIMIT ?",
              jobs->range.first, jobs->range.last, jobs->limit);
    while (row.step()) rows.jobs.push_back(row.value<LedgerSummary>(0).status);
  } else if (const auto* spec = std::get_if<SelectSpec>(&question)) {
    if (Statement row = query("SELECT spec FROM specs WHERE job = ?", spec->job); row.step())
      rows.spec = row.value<Signed>(0);
  } else if (const auto* results = std::get_if<SelectResults>(&question)) {
    rows.results = read_results(*results, limits::page_bytes);
  }
  return rows;
}

std::vector<Result> Store::read_results(const SelectResults& select, std::size_t most_bytes) {
  Statement row = query(
      select.by_task
          ? "SELECT result FROM results WHERE job = ? AND task > ? AND task <= ? ORDER BY task LIMIT ?"
          : "SELECT result FROM results WHERE job = ? AND position > ? AND position <= ? ORDER BY position LIMIT ?",
      select.job, select.after, select.up_to, select.limit);
  std::vector<Result> results;
  for (std::size_t bytes = 0; bytes < most_bytes && row.step();)
    bytes += weight_of(results.emplace_back(row.value<Result>(0)));
  return results;
}

}  // namespace potluck::host
