// The ledgers and the membership, in SQLite. Throws std::runtime_error if the database fails, and DamagedStore
// if that is because of what the file holds.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <stdexcept>

#include "protocol/records.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace potluck::host {

class DamagedStore : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Store {
 public:
  // `folders` is the open directory of the jobs' stored contents. Refuses another format, untouched.
  Store(std::string path, int folders);

  // Also counts this start.
  Recovered recover();
  void skip_boots(std::uint64_t count);
  bool has_job(JobId job);  // And has not removed it.
  void release_memory();

  // One transaction, and one sync, for all the requests.
  std::vector<Rows> execute(std::span<const StoreRequest> requests);

 private:
  class Statement;
  struct Closer {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  template <class... Values>
  Statement query(const char* sql, const Values&... values);
  void script(const char* sql);
  void check(int status) const;
  void verify();
  void make_files_durable(std::span<const StoreRequest> requests) const;
  void write(const Membership& membership);
  void write(const NewJob& entry);
  void write(const LedgerSummary& summary);
  void write(const NewResult& entry);
  void write(const NewNote& entry);
  void write(const DropNote& drop);
  void write(const DropResults& drop);
  void write(const DropJob& drop);
  static Rows read(std::monostate /*nothing*/) { return {}; }
  Rows read(const SelectJobs& select);
  Rows read(const SelectLedger& select);
  Rows read(const SelectResults& select);
  Rows read(CountHour /*count*/);
  StoredLedger read_ledger(LedgerSummary summary);
  bool any_expire();

  std::string path_;
  int folders_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> prepared_;
};

}  // namespace potluck::host
