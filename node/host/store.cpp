#include "node/host/store.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <filesystem>

#include "node/host/folder.hpp"
#include "protocol/codec.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck::host {
namespace {

constexpr std::int64_t format_version = 2;
constexpr std::int64_t most_pages_to_verify = 4096;  // In a larger file, damage is found when it is met.

// The blobs are Cap'n Proto messages: Membership, Signed (a JobSpec), Passport, LedgerSummary, Result and Note.
// `hours` counts the node's running time, while any job expires.
constexpr const char* schema = R"(
  BEGIN;
  CREATE TABLE node (boot INTEGER NOT NULL, hours INTEGER NOT NULL, membership BLOB);
  INSERT INTO node VALUES (0, 0, NULL);
  CREATE TABLE specs (job INTEGER PRIMARY KEY, own INTEGER NOT NULL, origin BLOB NOT NULL, spec BLOB NOT NULL);
  CREATE TABLE jobs (number INTEGER PRIMARY KEY, job INTEGER NOT NULL UNIQUE, needed INTEGER NOT NULL,
                     expires INTEGER, summary BLOB NOT NULL);
  CREATE INDEX needed_at_start ON jobs (number) WHERE needed;
  CREATE INDEX expiring ON jobs (expires) WHERE expires IS NOT NULL;
  CREATE TABLE results (job INTEGER NOT NULL, position INTEGER NOT NULL, task INTEGER NOT NULL, result BLOB NOT NULL,
                        UNIQUE (job, position), UNIQUE (job, task));
  CREATE TABLE notes (job INTEGER NOT NULL, task INTEGER NOT NULL, note BLOB NOT NULL, UNIQUE (job, task));
  PRAGMA user_version = 2;
  COMMIT;
)";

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
    if (!decoded) throw DamagedStore(sprint("{} holds a damaged record", cited(store_.path_)));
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
  const std::string message = sprint("cannot use {}: {}", cited(path_), sqlite3_errmsg(database_.get()));
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) throw DamagedStore(message);
  throw std::runtime_error(message);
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
  std::error_code unreadable;
  const bool has_log = std::filesystem::exists(path_ + "-wal", unreadable);
  sqlite3* database = nullptr;
  const int status = sqlite3_open(path_.c_str(), &database);
  database_.reset(database);
  check(status);
  sqlite3_busy_timeout(database, 10'000);
  const std::int64_t version = [this] {
    Statement row = query("PRAGMA user_version");
    return row.step() ? row.number(0) : 0;
  }();
  // Closing would move what a killed node left in the write-ahead log into the file.
  if (version != 0 && version != format_version && has_log)
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  if (version > format_version) {
    throw std::runtime_error(
        sprint("{} was written by a newer potluck (format {}); upgrade this one", cited(path_), version));
  }
  if (version != 0 && version < format_version) {
    throw std::runtime_error(
        sprint("{} is of format {}, which no release has had; start a new home", cited(path_), version));
  }
  script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -1024;"
      "PRAGMA journal_size_limit = 16777216");
  if (version == 0) script(schema);
}

void Store::verify() {
  if (Statement size = query("PRAGMA page_count"); !size.step() || size.number(0) > most_pages_to_verify) return;
  if (query("SELECT 1 FROM pragma_quick_check WHERE quick_check != 'ok'").step()) {
    throw DamagedStore(sprint("{} fails SQLite's check", cited(path_)));
  }
}

Recovered Store::recover() {
  verify();
  skip_boots(1);
  Recovered recovered{.any_expire = any_expire()};
  if (Statement row = query("SELECT boot, membership IS NOT NULL, membership FROM node"); row.step()) {
    recovered.boot = row.number(0);
    if (row.number(1) != 0) recovered.membership = row.value<Membership>(2);
  }
  for (Statement row = query("SELECT summary FROM jobs WHERE needed ORDER BY number"); row.step();) {
    auto summary = row.value<LedgerSummary>(0);
    if (summary.closed) {
      recovered.tied.push_back(std::move(summary));
    } else {
      recovered.ledgers.push_back(read_ledger(std::move(summary)));
    }
  }
  return recovered;
}

void Store::skip_boots(std::uint64_t count) { query("UPDATE node SET boot = boot + ?", count).step(); }

void Store::release_memory() { sqlite3_db_release_memory(database_.get()); }

bool Store::has_job(JobId job) { return query("SELECT 1 FROM specs WHERE job = ?", job).step(); }

void Store::make_files_durable(std::span<const StoreRequest> requests) const {
  std::map<JobId, std::vector<Blob>> blobs;
  for (const StoreRequest& request : requests) {
    for (const Record& record : request.records) {
      if (const auto* job = std::get_if<NewJob>(&record)) {
        blobs[job->job->id()] = blobs_of(job->job->spec);
      } else if (const auto* entry = std::get_if<NewResult>(&record)) {
        std::ranges::copy(blobs_of(entry->result), std::back_inserter(blobs[entry->job]));
      } else if (const auto* noted = std::get_if<NewNote>(&record); noted != nullptr && noted->note.checkpoint) {
        const Content& content = noted->note.checkpoint->content;
        if (content.stored && Folder(folders_, noted->job).has(content.hash)) append_blob(blobs[noted->job], content);
      }
    }
  }
  for (const auto& [job, named] : blobs) Folder(folders_, job).make_durable(named);
}

std::vector<Rows> Store::execute(std::span<const StoreRequest> requests) {
  make_files_durable(requests);
  query("BEGIN").step();
  std::vector<Rows> answers;
  for (const StoreRequest& request : requests) {
    for (const Record& record : request.records) std::visit([this](const auto& each) { write(each); }, record);
    answers.push_back(std::visit([this](const auto& each) { return read(each); }, request.query));
  }
  query("COMMIT").step();
  return answers;
}

// Writing

void Store::write(const Membership& membership) { query("UPDATE node SET membership = ?", encode(membership)).step(); }

void Store::write(const NewJob& entry) {
  write(DropJob{entry.job->id()});  // What is left of a copy that could not be read.
  query("INSERT INTO specs VALUES (?, ?, ?, ?)", entry.job->id(), entry.own, encode(entry.origin),
        encode(entry.job->signed_spec))
      .step();
}

void Store::write(const LedgerSummary& summary) {
  query(
      "INSERT INTO jobs (job, needed, expires, summary) VALUES (?1, ?2, (SELECT hours + ?3 FROM node WHERE ?3), ?4) "
      "ON CONFLICT (job) DO UPDATE SET needed = ?2, expires = excluded.expires, summary = ?4",
      summary.standing.job, !summary.closed || !summary.ties.empty(), summary.expires ? kept_hours : 0, encode(summary))
      .step();
}

void Store::write(const NewResult& entry) {
  query("INSERT INTO results VALUES (?, ?, ?, ?)", entry.job, entry.position, entry.result.task, encode(entry.result))
      .step();
}

void Store::write(const NewNote& entry) {
  query("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", entry.job, entry.note.task, encode(entry.note)).step();
}

void Store::write(const DropNote& drop) {
  query("DELETE FROM notes WHERE job = ? AND task = ?", drop.job, drop.task).step();
}

void Store::write(const DropResults& drop) {
  for (const TaskSet::Range range : drop.tasks.ranges()) {
    query("DELETE FROM results WHERE job = ? AND task >= ? AND task < ?", drop.job, range.begin, range.end).step();
  }
}

void Store::write(const DropJob& drop) {
  for (const char* sql : {"DELETE FROM results WHERE job = ?", "DELETE FROM notes WHERE job = ?",
                          "DELETE FROM specs WHERE job = ?", "DELETE FROM jobs WHERE job = ?"}) {
    query(sql, drop.job).step();
  }
}

// Reading

Rows Store::read(const SelectJobs& select) {
  // Without the hint, the newest job of all would be found by sorting every one.
  const bool all = select.range.first == every_job().first && select.range.last == every_job().last;
  Statement row = query(all ? "SELECT summary FROM jobs NOT INDEXED WHERE job BETWEEN ?1 AND ?2 AND (NOT ?4 OR "
                              "(SELECT own FROM specs WHERE specs.job = jobs.job)) ORDER BY number DESC LIMIT ?3"
                            : "SELECT summary FROM jobs WHERE job BETWEEN ?1 AND ?2 AND (NOT ?4 OR "
                              "(SELECT own FROM specs WHERE specs.job = jobs.job)) ORDER BY number DESC LIMIT ?3",
                        select.range.first, select.range.last, select.limit, select.own);
  Rows rows;
  while (row.step()) rows.jobs.push_back(row.value<LedgerSummary>(0));
  return rows;
}

Rows Store::read(const SelectLedger& select) {
  Rows found = read(SelectJobs{{select.job, select.job}, 1});
  return found.jobs.empty() ? Rows{} : Rows{.ledger = read_ledger(std::move(found.jobs.front()))};
}

StoredLedger Store::read_ledger(LedgerSummary summary) {
  const JobId job = summary.standing.job;
  StoredLedger ledger{std::move(summary)};
  if (Statement row = query("SELECT spec, origin FROM specs WHERE job = ?", job); row.step()) {
    ledger.spec = row.value<Signed>(0);
    ledger.origin = row.value<Passport>(1);
  }
  for (Statement row = query("SELECT result, position FROM results WHERE job = ? AND position > ? ORDER BY position",
                             job, ledger.summary.position);
       row.step();) {
    ledger.later_results.push_back(row.value<Result>(0));
    ledger.last_position = static_cast<std::uint32_t>(row.number(1));
  }
  for (Statement row = query("SELECT note FROM notes WHERE job = ?", job); row.step();) {
    ledger.notes.push_back(row.value<Note>(0));
  }
  return ledger;
}

Rows Store::read(const SelectResults& select) {
  Rows rows;
  std::size_t bytes = 0;
  const auto has_room = [&] { return rows.results.size() < select.limit && bytes < limits::page_bytes; };
  for (const TaskSet::Range range : select.tasks.ranges()) {
    if (!has_room()) break;
    Statement row = query("SELECT result FROM results WHERE job = ? AND task >= ? AND task < ? ORDER BY task",
                          select.job, range.begin, range.end);
    while (has_room() && row.step()) bytes += weight_of(rows.results.emplace_back(row.value<Result>(0)));
  }
  return rows;
}

Rows Store::read(CountHour /*count*/) {
  query("UPDATE node SET hours = hours + 1").step();
  Rows rows{.any_expire = any_expire()};
  for (Statement row = query("SELECT summary FROM jobs WHERE expires < (SELECT hours FROM node)"); row.step();) {
    rows.jobs.push_back(row.value<LedgerSummary>(0));
  }
  return rows;
}

bool Store::any_expire() { return query("SELECT 1 FROM jobs WHERE expires IS NOT NULL LIMIT 1").step(); }

}  // namespace potluck::host
