#include "node/core/local_queue.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {
namespace {

constexpr Duration idle_holding_lifetime = 5min;  // Its files are kept this long in case more tasks come.
constexpr std::size_t remembered_endings = 256;

}  // namespace

bool Holding::startable() const { return able && fault.empty() && ended_bytes < limits::unacknowledged_bytes; }

Holding* LocalQueue::find(JobId job) {
  const auto found = holdings_.find(job);
  return found == holdings_.end() ? nullptr : &found->second;
}

Holding& LocalQueue::hold(const JobPtr& job, const MemberPtr& lead) {
  if (Holding* holding = find(job->id())) return *holding;
  files_.retain(job->id(), lead->id);
  forget_when_idle(job->id());
  return holdings_[job->id()] = {.job = job,
                                 .lead = lead,
                                 .able = can_run(*context_.identity.member(), job->spec),
                                 .described_to = {context_.self(), lead->id},
                                 .since = context_.now()};
}

void LocalQueue::forget_when_idle(JobId job) {
  context_.agenda.after(idle_holding_lifetime, [this, job] {
    const Holding* holding = find(job);
    if (holding == nullptr) return;
    if (holding->idle()) {
      forget(job);
    } else {
      forget_when_idle(job);
    }
  });
}

void LocalQueue::forget(JobId job) {
  std::erase(backlog_, find(job));
  holdings_.erase(job);
  files_.release(job);
}

void LocalQueue::remember_over(JobId job) {
  if (over_.size() == remembered_endings) over_.pop_front();
  over_.push_back(job);
}

bool LocalQueue::is_over(JobId job) const { return std::ranges::find(over_, job) != over_.end(); }

void LocalQueue::accept(Holding& holding, const TaskSet& tasks, std::span<const Repeat> repeats) {
  const TaskSet fresh = tasks - holding.held;
  for (const Repeat& repeat : repeats) {
    if (fresh.contains(repeat.task)) holding.repeats[repeat.task] = repeat.attempt;
  }
  holding.held += fresh;
  holding.since = context_.now();
  put_back(holding, fresh);
}

void LocalQueue::put_back(Holding& holding, const TaskSet& tasks) {
  holding.queued += tasks & holding.held;
  refresh(holding);
}

void LocalQueue::refresh(Holding& holding) {
  const auto listed = std::ranges::find(backlog_, &holding);
  if (holding.waiting() > 0 && listed == backlog_.end()) backlog_.push_back(&holding);
  if (holding.waiting() == 0 && listed != backlog_.end()) backlog_.erase(listed);
  if (!holding.queued.empty() && holding.startable() && !std::exchange(holding.in_line, true)) {
    line_.emplace_back(holding.id());
  }
}

void LocalQueue::add_place(const Place& place) {
  if (places_.insert(place).second) line_.emplace_back(place);
}

void LocalQueue::remove_places_of(NodeId holder) {
  std::erase_if(places_, [holder](const Place& place) { return place.holder == holder; });
}

LocalQueue::Turn LocalQueue::next_turn() {
  while (!line_.empty()) {
    const auto entry = line_.front();
    line_.pop_front();
    if (const auto* place = std::get_if<Place>(&entry)) {
      if (places_.erase(*place) > 0) return *place;
    } else if (Holding* holding = find(std::get<JobId>(entry))) {
      holding->in_line = false;
      if (!holding->queued.empty() && holding->startable()) return holding;
    }
  }
  return {};
}

std::uint32_t LocalQueue::free_slots() const { return closed_ ? 0 : slots_ - occupied_; }

Load LocalQueue::load() const {
  std::uint64_t waiting = 0;
  std::uint64_t startable = 0;
  for (const Holding* holding : backlog_) {
    waiting += holding->waiting();
    if (free_slots() > 0 && holding->startable()) startable += holding->queued.size();
  }
  const std::uint64_t starting = std::min<std::uint64_t>(startable, free_slots());
  const std::uint64_t claiming = std::min(places_.size(), free_slots() - starting);
  return {.running = occupied_,
          .spare = static_cast<std::uint32_t>(free_slots() - starting - claiming),
          .surplus = static_cast<std::uint32_t>(std::min<std::uint64_t>(waiting - starting, UINT32_MAX)),
          .promised = static_cast<std::uint32_t>(places_.size() - claiming)};
}

}  // namespace potluck
