// The tasks that this node holds, and whose turn it is when a slot comes free.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <variant>
#include <vector>

#include "node/core/file_exchange.hpp"

namespace potluck {

// This node's part in one job.
struct Holding {
  JobPtr job;
  MemberPtr lead;
  bool able = false;       // This node meets the job's needs.
  std::string fault;       // Why it cannot start them just now, if it cannot.
  Duration fault_pause{};  // The last, if no task has ended since.

  TaskSet held;    // Queued, reserved, in a slot, or ended and not yet acknowledged.
  TaskSet queued;  // Change it through the queue.
  TaskSet running;
  std::uint32_t reserved = 0;
  std::map<RequestId, TaskSet> in_flight;  // Sent away, and still this node's to answer for.
  std::map<Task, Attempt> repeats;
  std::set<NodeId> described_to;
  Instant since{};
  std::optional<Duration> typical;  // How long its tasks take here.
  bool in_line = false;

  std::map<Task, Result> ended;
  std::size_t ended_bytes = 0;
  std::deque<Task> unreported;
  std::vector<HandOff> passed;
  std::optional<Instant> report_at;

  [[nodiscard]] JobId id() const { return job->id(); }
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
  Holding& hold(const JobPtr& job, const MemberPtr& lead);
  void forget(JobId job);

  // The job has ended, so a batch of it that is still on its way is not to be run.
  void remember_over(JobId job);
  [[nodiscard]] bool is_over(JobId job) const;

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
  std::deque<JobId> over_;
  std::uint32_t slots_ = context_.identity.profile().slots;
  std::uint32_t occupied_ = 0;
  bool closed_ = false;
};

}  // namespace potluck
