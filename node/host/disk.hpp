// Everything that the node reads and writes, on threads of its own, so that a slow disk delays no heartbeat.
#pragma once

#include <map>

#include "node/host/folder.hpp"
#include "node/host/home.hpp"
#include "node/host/log.hpp"
#include "node/host/network.hpp"
#include "node/host/store.hpp"

namespace potluck::host {

class Disk {
 public:
  Disk(Loop& loop, const Home& home, const Log& log, EventSink tell);

  // Also removes what an earlier life left behind. A damaged database is set aside, with the files that
  // it names, and the node starts as the same member with no ledgers. Call first, and once.
  Recovered recover();
  [[nodiscard]] const std::string& warning() const { return warning_; }

  // A database that fails ends the loop with an exception: the node can promise nothing without it.
  void apply(std::vector<StoreRequest> requests);
  void apply(std::vector<FileEffect> effects);

  // Returns caches, and whatever else the process has freed, to the system.
  void release_memory();

 private:
  Recovered open();
  void set_aside(const DamagedStore& damage);
  void warn(const std::string& loss);
  std::vector<Rows> execute(const std::vector<StoreRequest>& requests);
  void keep_spare(const Membership& membership);
  void commit();
  void report(Event event);
  void perform(const ReadChunk& read);
  void perform(const WriteChunk& write);
  void perform(const AbandonTransfer& abandon) { arrivals_.erase(abandon.transfer); }
  void perform(const DropFolder& drop);
  void perform(const DropBlob& drop);

  Loop& loop_;
  const Home& home_;
  const Log& log_;
  EventSink tell_;
  std::string warning_;
  Fd folders_;
  Fd workspaces_;

  std::optional<Store> store_;        // The store thread's.
  std::vector<StoreRequest> queued_;  // They gather during one commit, and share the next.
  bool committing_ = false;
  std::map<RequestId, ContentWriter> arrivals_;  // The file thread's.

  std::unique_ptr<Worker> file_thread_ = Loop::worker();  // It outlasts the other, which gives it work.
  std::unique_ptr<Worker> store_thread_ = Loop::worker();
};

}  // namespace potluck::host
