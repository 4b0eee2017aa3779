// The ledgers and the membership, in SQLite. Throws std::runtime_error if the database fails.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "protocol/records.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace potluck::host {

class Store {
 public:
  // `folders` is the open directory of the jobs' stored contents. Refuses a newer format, untouched.
  Store(std::string path, int folders);

  // Also counts this start.
  Recovered recover();
  bool has_job(JobId job);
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
  void write(const Record& record);
  Rows read(const Query& question);
  std::vector<Result> read_results(const SelectResults& select, std::size_t most_bytes);

  std::string path_;
  int folders_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> prepared_;
};

}  // namespace potluck::host
