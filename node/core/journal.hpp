// The node's side of its store. All that is appended in one round of events goes out as one request.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "protocol/records.hpp"

namespace potluck {

class Journal {
 public:
  explicit Journal(std::vector<StoreRequest>& out) : out_(out) {}

  void append(Record record) { records_.push_back(std::move(record)); }

  // Both call back once everything appended so far is durable.
  void then(std::function<void()> action) { actions_.push_back(std::move(action)); }
  void read(Query query, std::function<void(Rows)> deliver);

  void flush();
  void on_stored(Rows rows);

 private:
  struct Awaited {
    std::vector<std::function<void()>> actions;
    std::function<void(Rows)> deliver;
  };

  std::vector<StoreRequest>& out_;
  std::vector<Record> records_;
  std::vector<std::function<void()>> actions_;
  std::deque<Awaited> awaited_;
};

}  // namespace potluck
