// What a node stores, and what it asks its store.
#pragma once

#include <variant>
#include <vector>

#include "protocol/job.hpp"
#include "protocol/result.hpp"
#include "protocol/task_set.hpp"

namespace potluck {

struct IssuedTicket {
  Hash secret_hash;
  Role role{};
  std::uint32_t uses = 0;
  WallTime expires{};
  std::vector<NodeId> redeemed_by;
};

struct Membership {
  std::vector<Signed> chain;  // Empty before the first start.
  std::vector<IssuedTicket> tickets;
  std::vector<Passport> peers;
};

// A ledger as of its first `status.ended()` results. Stored now and then, and when the job ends.
struct LedgerSummary {
  JobStatus status;
  TaskSet done;
  TaskSeries series;  // Until the job ends, when the status has all that is wanted of them.
};

struct NewJob {
  JobPtr job;
};

struct NewResult {
  JobId job{};
  std::uint32_t position = 0;  // Counts the job's results from 1.
  Result result;
};

// A record is durable only together with the stored contents that it names.
using Record = std::variant<Membership, NewJob, LedgerSummary, NewResult>;

struct SelectJobs {  // Newest first.
  JobRange range;
  std::uint32_t limit = 0;
};

struct SelectSpec {
  JobId job{};
};

// Stops early, after at least one, on passing limits::page_bytes.
struct SelectResults {
  JobId job{};
  bool by_task = false;  // Otherwise by position.
  std::uint32_t after = 0;
  std::uint32_t up_to = 0;
  std::uint32_t limit = 0;
};

using Query = std::variant<std::monostate, SelectJobs, SelectSpec, SelectResults>;

struct Rows {
  std::vector<JobStatus> jobs;
  std::optional<Signed> spec;
  std::vector<Result> results;
};

// The store takes requests in order. It makes the records durable, all or none, and then runs the query.
struct StoreRequest {
  std::vector<Record> records;
  Query query;
};

struct UnfinishedLedger {
  Signed spec;
  LedgerSummary summary;
  std::vector<Result> later_results;
};

// What a host reads from its store to start a node.
struct Recovered {
  std::uint64_t boot = 0;  // Already durable, and higher than at any earlier start.
  Membership membership;
  std::vector<UnfinishedLedger> ledgers;
};

}  // namespace potluck
