// The lead of this node's jobs. It keeps the books and does not place work: it accepts one result per
// task, and puts tasks that nobody claims into the local queue, from where policies move them.
#pragma once

#include <functional>
#include <map>

#include "node/core/file_exchange.hpp"
#include "node/core/journal.hpp"
#include "node/core/ledger.hpp"

namespace potluck {

class Keeper {
 public:
  using Enqueue = std::function<void(const JobPtr&, const TaskSet&, std::span<const Repeat>)>;

  struct CopyGrant {
    JobPtr job;
    Repeat repeat;
  };

  Keeper(Context& context, View& view, Links& links, Journal& journal, FileExchange& files, Enqueue enqueue)
      : context_(context), view_(view), links_(links), journal_(journal), files_(files), enqueue_(std::move(enqueue)) {}

  // A finished ledger leaves memory once its end is durable.
  [[nodiscard]] const std::map<JobId, Ledger>& ledgers() const { return ledgers_; }
  [[nodiscard]] const Ledger* find(JobId job) const;
  [[nodiscard]] JobStatus status_of(const Ledger& ledger) const;

  const Ledger& submit(JobSpec spec);
  void resume(UnfinishedLedger stored);
  void cancel(JobId job);

  void on_report(const Member& holder, Report report);
  void on_live(NodeId holder, Live live);
  void on_peer_down(NodeId peer);
  std::optional<CopyGrant> grant_copy(const Member& asker, std::uint32_t copies);

  // Jobs with new results, output or state since the last call.
  std::set<JobId> take_changed() { return std::exchange(changed_, {}); }

 private:
  Ledger* find_open(JobId job);
  Ledger& open(const JobPtr& job, LedgerSummary&& summary);
  void store_summary_soon(Ledger& ledger);
  void consider(Ledger& ledger, Result result);
  void on_files(JobId job, Result result, bool fetched);
  void accept(Ledger& ledger, Result result);
  void acknowledge(Ledger& ledger, NodeId holder, const TaskSet& claimed, std::vector<Hint> hints);
  void requeue(Ledger& ledger, const TaskSet& tasks);
  void settle(Ledger& ledger);
  void end(Ledger& ledger, JobState state);
  void expire(JobId job);
  [[nodiscard]] std::vector<Hint> partners_for(const Member& holder, const Report& report) const;
  [[nodiscard]] std::string obstacle_to(const Ledger& ledger) const;

  Context& context_;
  View& view_;
  Links& links_;
  Journal& journal_;
  FileExchange& files_;
  Enqueue enqueue_;
  std::map<JobId, Ledger> ledgers_;
  std::set<JobId> changed_;
};

}  // namespace potluck
