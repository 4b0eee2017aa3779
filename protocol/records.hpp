// What a node stores, and what it asks its store.
#pragma once

#include <variant>
#include <vector>

#include "protocol/editions.hpp"
#include "protocol/job.hpp"
#include "protocol/note.hpp"
#include "protocol/standing.hpp"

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
  bool forgetful = false;  // It is still asking the pool for ledgers that it has lost.
};

// Other nodes on whose account a closed ledger may have to be opened again.
struct Ties {
  std::vector<NodeId> owed;     // Have not heard the last of the job.
  std::vector<NodeId> fellows;  // If one is lost, the job needs another keeper.

  [[nodiscard]] bool empty() const { return owed.empty() && fellows.empty(); }
  friend bool operator==(const Ties&, const Ties&) = default;
};

// A ledger as of the result at `position`. Stored now and then, and whenever the standing changes.
struct LedgerSummary {
  JobStatus status;
  Standing standing;
  Editions editions;
  TaskSeries series;
  std::uint32_t position = 0;
  std::uint64_t bytes = 0;      // Roughly what a new keeper would have to be sent.
  std::uint32_t deaths = 0;     // Of holders, with no task found to blame.
  bool whole = false;           // It has all that the lead had when the standing was this one.
  bool grants_unknown = false;  // This node is the origin, but has the ledger from others.
  bool closed = false;          // Nothing more is to be done, so a node starts without it.
  bool expires = false;         // After `kept_hours` of the node's running time.
  Ties ties;
};

inline constexpr std::uint32_t kept_hours = 7 * 24;

struct NewJob {
  JobPtr job;
  Passport origin;
  bool own = false;  // It was submitted here.
};

struct NewResult {
  JobId job{};
  std::uint32_t position = 0;  // Rises with each that this node stores of the job.
  Result result;
};

// In place of the task's earlier one.
struct NewNote {
  JobId job{};
  Note note;
};

struct DropNote {
  JobId job{};
  Task task{};
};

struct DropResults {
  JobId job{};
  TaskSet tasks;
};

// All of it. A summary that is stored afterwards is its tombstone.
struct DropJob {
  JobId job{};
};

// A record is durable only together with the stored contents that it names. A checkpoint's may be missing.
using Record = std::variant<Membership, NewJob, LedgerSummary, NewResult, NewNote, DropNote, DropResults, DropJob>;

struct SelectJobs {  // Newest first.
  JobRange range;
  std::uint32_t limit = 0;
  bool own = false;  // Only those that were submitted here, and are not removed.
};

struct SelectLedger {
  JobId job{};
};

// In order of task. Stops early, after at least one, on passing limits::page_bytes.
struct SelectResults {
  JobId job{};
  TaskSet tasks;
  std::uint32_t limit = 0;
};

// Counts an hour of running time, and finds the ledgers that have expired.
struct CountHour {};

using Query = std::variant<std::monostate, SelectJobs, SelectLedger, SelectResults, CountHour>;

struct StoredLedger {
  LedgerSummary summary;
  Signed spec;  // Empty, like the rest, if the job is removed.
  Passport origin;
  std::vector<Result> later_results;
  std::uint32_t last_position = 0;
  std::vector<Note> notes;
};

struct Rows {
  std::vector<LedgerSummary> jobs;
  std::optional<StoredLedger> ledger;
  std::vector<Result> results;
  bool any_expire = false;  // Now or later.
};

// The store takes requests in order. It makes the records durable, all or none, and then runs the query.
struct StoreRequest {
  std::vector<Record> records;
  Query query;
};

// What a host reads from its store to start a node.
struct Recovered {
  std::uint64_t boot = 0;  // Already durable, and higher than at any earlier start.
  Membership membership;
  std::vector<StoredLedger> ledgers;  // Those that are not closed.
  std::vector<LedgerSummary> tied;    // Those that are, but have ties.
  bool any_expire = false;
};

}  // namespace potluck
