#include "node/core/local_queue.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {
namespace {

constexpr Duration idle_holding_lifetime = 5min;  // Its files are kept this long in case more tasks come.
constexpr std::size_t remembered_endings = 256;

}  // namespace

bool Holding::startable() const {
  return able && fault.empty() && !paused && !barred_until && ended_bytes < limits::unacknowledged_bytes;
}

Holding* LocalQueue::find(JobId job) {
  const auto found = holdings_.find(job);
  return found == holdings_.end() ? nullptr : &found->second;
}

Holding& LocalQueue::hold(const Brief& brief) {
  const JobId job = brief.job->id();
  if (Holding* holding = find(job)) return *holding;
  files_.retain(job);
  forget_when_idle(job);
  forget_ending(job);
  Holding& holding = holdings_[job];
  static_cast<Brief&>(holding) = brief;
  holding.able = can_run(*context_.identity.member(), brief.job->spec);
  holding.described_to = {context_.self()};
  holding.since = context_.now();
  return holding;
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

void LocalQueue::remember_ending(const Standing& standing) {
  forget_ending(standing.job);
  if (endings_.size() == remembered_endings) endings_.pop_front();
  endings_.push_back(standing);
}

void LocalQueue::forget_ending(JobId job) {
  const auto found = std::ranges::find(endings_, job, &Standing::job);
  if (found != endings_.end()) endings_.erase(found);
}

const Standing* LocalQueue::ending_of(JobId job) const {
  const auto found = std::ranges::find(endings_, job, &Standing::job);
  return found == endings_.end() ? nullptr : &*found;
}

void LocalQueue::accept(Holding& holding, const TaskSet& tasks, std::span<const Repeat> repeats) {
  const TaskSet fresh = tasks - holding.held;
  for (const Repeat& repeat : repeats) {
    if (fresh.contains(repeat.task)) holding.repeats[repeat.task] = repeat;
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
  const bool waits = holding.waiting() > 0 && !holding.paused;
  if (waits && listed == backlog_.end()) backlog_.push_back(&holding);
  if (!waits && listed != backlog_.end()) backlog_.erase(listed);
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
