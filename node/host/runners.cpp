#include "node/host/runners.hpp"

#include <algorithm>

#include "node/host/runner.hpp"
#include "protocol/codec.hpp"
#include "protocol/overloaded.hpp"

namespace potluck::host {
namespace {

constexpr Duration idle_runner_lifetime = 1s;

}  // namespace

void Runners::apply(const std::vector<SlotEffect>& effects) {
  for (const SlotEffect& effect : effects) {
    std::visit(Overloaded{[this](const StartGroup& order) { start(order); },
                          [this](const StopSlot& order) { stop(order.slot); },
                          [this](const InterruptSlot& order) { interrupt(order.slot); }},
               effect);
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
  const Reach reach = job.spec.network ? Reach::network : Reach::nothing;
  StreamPtr stream = loop_.stream(launcher_.order({job.id(), job.spec.alias, job.spec.checkpoints}, reach),
                                  {.on_data = [this, id](std::string_view& received) { receive(id, received); },
                                   .on_closed = [this, id](const std::string&) { on_exit(id); }});
  runners_[id] = {job.id(), std::move(stream)};
  return id;
}

Runners::Runner* Runners::runner_in(SlotIndex slot) {
  const auto found = std::ranges::find_if(runners_, [slot](const auto& entry) { return entry.second.slot == slot; });
  return found == runners_.end() ? nullptr : &found->second;
}

// The runner exits only when its task's processes are dead, and only then is the slot free.
void Runners::stop(SlotIndex slot) {
  Runner* runner = runner_in(slot);
  if (runner == nullptr) {
    tell_(event::SlotStopped{slot});
    return;
  }
  runner->stopping = true;
  runner->stream->finish_writing();
}

void Runners::interrupt(SlotIndex slot) {
  const Runner* runner = runner_in(slot);
  if (runner != nullptr && !runner->stopping) runner->stream->write(frame(interruption));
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
