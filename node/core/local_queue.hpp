// The tasks that this node holds, and whose turn it is when a slot comes free.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <variant>
#include <vector>

#include "node/core/held_checkpoints.hpp"

namespace potluck {

// All that a holder is told of a job.
struct Brief {
  JobPtr job;
  MemberPtr origin;
  RosterPtr roster;
};

// This node's part in one job.
struct Holding : Brief {
  struct Activity {
    Run run;
    Instant since{};
  };

  // For a lead that has gone missing.
  struct Search {
    RequestId id{};
    Instant since{};
    std::uint32_t rounds = 0;
    NodeSet ignorant;  // Keepers that know nothing of the job.
  };

  bool able = false;       // This node meets the job's needs.
  std::string fault;       // Why it cannot start them just now, if it cannot.
  Duration fault_pause{};  // The last, if no task has ended since.
  bool paused = false;     // Its tasks need permits, and nobody is there to give them.
  std::optional<Instant> barred_until;
  std::optional<Search> search;

  TaskSet held;    // Queued, reserved, in a slot, or ended and not yet acknowledged.
  TaskSet queued;  // Change it through the queue.
  std::map<SlotIndex, Activity> runs;
  std::uint32_t reserved = 0;
  std::map<RequestId, TaskSet> in_flight;  // Sent away, and still this node's to answer for.
  std::map<Task, Repeat> repeats;
  std::set<NodeId> described_to;
  std::set<NodeId> briefed;  // Have been sent this roster.
  Instant since{};
  Instant offered_at = Instant::min();  // Blindly.
  std::optional<Duration> typical;      // How long its tasks take here.
  bool in_line = false;

  std::map<Task, Result> ended;
  std::size_t ended_bytes = 0;
  std::deque<Task> unreported;
  std::vector<HandOff> passed;
  HeldCheckpoints checkpoints;
  std::vector<Permit> wanted;  // Oldest first.
  std::vector<Permit> unused;
  bool returning = false;
  bool report_owed = false;  // One was due while the lead was missing.
  std::optional<Instant> report_at;
  Instant start_reported_at = Instant::min();

  [[nodiscard]] JobId id() const { return job->id(); }
  [[nodiscard]] NodeId lead() const { return roster->standing.lead(); }
  [[nodiscard]] bool startable() const;
  [[nodiscard]] std::uint32_t waiting() const { return queued.size() + reserved; }
  [[nodiscard]] bool idle() const { return held.empty() && in_flight.empty() && passed.empty(); }
};

// A turn kept for a task that waits on another node, or on this one.
struct Place {
  NodeId holder;
  RequestId reservation{};
  friend auto operator<=>(const Place&, const Place&) = default;
};

// Jobs and places take turns, first come first served; a job with tasks left goes to the back.
class LocalQueue {
 public:
  using Turn = std::variant<std::monostate, Holding*, Place>;

  LocalQueue(Context& context, FileExchange& files) : context_(context), files_(files) {}

  [[nodiscard]] Holding* find(JobId job);
  [[nodiscard]] std::map<JobId, Holding>& holdings() { return holdings_; }
  [[nodiscard]] const std::vector<Holding*>& backlog() const { return backlog_; }  // Oldest first.
  Holding& hold(const Brief& brief);
  void forget(JobId job);

  // The job has ended, so a batch of it that is still on its way is not to be run.
  void remember_ending(const Standing& standing);
  void forget_ending(JobId job);
  [[nodiscard]] const Standing* ending_of(JobId job) const;

  // Takes on those of `tasks` that are not held already.
  void accept(Holding& holding, const TaskSet& tasks, std::span<const Repeat> repeats);
  void put_back(Holding& holding, const TaskSet& tasks);

  // Call after changing what waits in a holding, or whether it can start.
  void refresh(Holding& holding);

  void add_place(const Place& place);
  void remove_place(const Place& place) { places_.erase(place); }
  void remove_places_of(NodeId holder);

  Turn next_turn();

  // A slot is in use, or kept for a task that has been claimed.
  void occupy_slot() { ++occupied_; }
  void vacate_slot() { --occupied_; }
  [[nodiscard]] std::uint32_t free_slots() const;
  [[nodiscard]] Load load() const;

  // Nothing more starts here.
  void close() { closed_ = true; }
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  void forget_when_idle(JobId job);

  Context& context_;
  FileExchange& files_;
  std::map<JobId, Holding> holdings_;
  std::vector<Holding*> backlog_;
  std::deque<std::variant<JobId, Place>> line_;  // May hold entries that are out of date.
  std::set<Place> places_;
  std::deque<Standing> endings_;
  std::uint32_t slots_ = context_.identity.profile().slots;
  std::uint32_t occupied_ = 0;
  bool closed_ = false;
};

}  // namespace potluck
