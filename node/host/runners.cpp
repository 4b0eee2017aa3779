#include "node/host/runners.hpp"

#include <algorithm>

#include "protocol/codec.hpp"

namespace potluck::host {
namespace {

constexpr Duration idle_runner_lifetime = 1s;

}  // namespace

void Runners::apply(const std::vector<SlotEffect>& effects) {
  for (const SlotEffect& effect : effects) {
    if (const auto* group = std::get_if<StartGroup>(&effect)) {
      start(*group);
    } else if (const auto* order = std::get_if<StopSlot>(&effect)) {
      stop(order->slot);
    }
  }
}

void Runners::start(const StartGroup& start) {
  try {
    Runner& runner = runners_.at(find_or_launch(*start.job));
    runner.retirement.reset();
    runner.slot = start.slot;
    runner.outstanding = start.group.launches.size();
    runner.stream->write(frame(encode(start.group)));
  } catch (const std::runtime_error& error) {
    tell_(event::SlotReported{start.slot, {.fault = error.what()}});
  }
}

Runners::RunnerId Runners::find_or_launch(const Job& job) {
  const auto is_idle = [](const auto& entry) { return !entry.second.slot; };
  for (const auto& entry : runners_) {
    if (is_idle(entry) && entry.second.job == job.id()) return entry.first;
  }
  if (std::ranges::count_if(runners_, is_idle) > slots_) runners_.erase(std::ranges::find_if(runners_, is_idle));
  const RunnerId id = ++last_id_;
  StreamPtr stream = loop_.stream(launcher_.order({job.id(), job.spec.alias}),
                                  {.on_data = [this, id](std::string_view& received) { receive(id, received); },
                                   .on_closed = [this, id](const std::string&) { on_exit(id); }});
  runners_[id] = {job.id(), std::move(stream)};
  return id;
}

// The runner exits only when its task's processes are dead, and only then is the slot free.
void Runners::stop(SlotIndex slot) {
  const auto found = std::ranges::find_if(runners_, [slot](const auto& entry) { return entry.second.slot == slot; });
  if (found == runners_.end()) {
    tell_(event::SlotStopped{slot});
    return;
  }
  found->second.stopping = true;
  found->second.stream->finish_writing();
}

void Runners::receive(RunnerId id, std::string_view& received) {
  Runner& runner = runners_.at(id);
  while (const auto message = take_frame(received)) {
    if (runner.stopping || !runner.slot) continue;
    SlotNews news = decode<SlotNews>(*message).value_or(SlotNews{.fault = "a runner's message was malformed"});
    const SlotIndex slot = *runner.slot;
    const bool faulty = !news.fault.empty();
    runner.outstanding -= std::min(runner.outstanding, news.results.size() + news.returned);
    tell_(event::SlotReported{slot, std::move(news)});
    if (faulty) {
      runners_.erase(id);
      return;
    }
    if (runner.outstanding == 0) {
      runner.slot.reset();
      runner.retirement = loop_.after(idle_runner_lifetime, [this, id] { runners_.erase(id); });
    }
  }
}

void Runners::on_exit(RunnerId id) {
  const Runner runner = std::move(runners_.extract(id).mapped());
  if (!runner.slot) return;
  if (runner.stopping) {
    tell_(event::SlotStopped{*runner.slot});
  } else {
    tell_(event::SlotReported{*runner.slot, {.fault = "a task's runner died"}});
  }
}

}  // namespace potluck::host
