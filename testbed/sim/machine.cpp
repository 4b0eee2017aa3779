#include "testbed/sim/machine.hpp"

#include "balancing/policies.hpp"
#include "protocol/invariant.hpp"
#include "protocol/overloaded.hpp"
#include "testbed/sim/network.hpp"

namespace potluck::sim {

Machine::Machine(World& world, Network& network, std::size_t index, MachinePlan plan)
    : world_(world), network_(network), index_(index), plan_(std::move(plan)), crypto_(world.random.next()) {}

void Machine::start() {
  invariant(power_ != Power::running);
  power_ = Power::running;
  Profile profile{.name = "n" + std::to_string(index_),
                  .cluster = plan_.cluster,
                  .labels = plan_.labels,
                  .slots = plan_.slots,
                  .takes_guests = true};
  node_ = std::make_unique<Node>(now(), crypto_,
                                 NodeSetup{std::move(profile), balancing::make_policy(plan_.policy).value(),
                                           world_.random.next(), disk_.recover()});
  tell(event::Listening{plan_.listens ? std::vector{address()} : std::vector<Address>{}});
}

void Machine::stop(Power power) {
  network_.on_stopping(*this, power == Power::stopped);
  power_ = power;
  ++life_;
  node_.reset();
  settling_ = false;
  wake_at_.reset();
  slots_.clear();
  clients_.clear();
}

void Machine::after(Duration delay, std::function<void()> action) {
  world_.agenda.after(delay, [this, life = life_, action = std::move(action)] {
    if (life == life_) action();
  });
}

void Machine::tell(Event event) {
  node_->handle(now(), std::move(event));
  if (!std::exchange(settling_, true)) after(0s, [this] { settle(); });
}

void Machine::ask(Request request, std::function<void(Reply)> on_reply) {
  last_client_ = successor(last_client_);
  clients_[last_client_] = std::move(on_reply);
  tell(event::ClientRequest{last_client_, std::move(request)});
}

void Machine::settle() {
  settling_ = false;
  node_->settle(now());
  Effects effects = node_->take_effects();
  for (LinkEffect& effect : effects.links) network_.apply(*this, std::move(effect));
  for (StoreRequest& request : effects.store) {
    after(world_.disk_latency, [this, request = std::move(request)] { tell(event::Stored{disk_.execute(request)}); });
  }
  for (FileEffect& effect : effects.files)
    after(world_.disk_latency, [this, effect = std::move(effect)] { apply(effect); });
  for (SlotEffect& effect : effects.slots) {
    if (const auto* stop = std::get_if<StopSlot>(&effect)) {
      slots_.erase(stop->slot);
      tell(event::SlotStopped{stop->slot});
    } else {
      start_group(std::get<StartGroup>(std::move(effect)));
    }
  }
  for (ClientReply& reply : effects.replies) {
    clients_.extract(reply.client).mapped()(std::move(reply.reply));
    tell(event::ClientGone{reply.client});
  }
  log_.insert(log_.end(), effects.log.begin(), effects.log.end());

  if (effects.exit) {
    stop(Power::stopped);
  } else if (const auto wake = node_->next_wake(); wake && (!wake_at_ || *wake < *wake_at_)) {
    wake_at_ = wake;
    after(std::max<Duration>(*wake - now().instant, 0s), [this, wake] {
      if (wake_at_ != wake) return;
      wake_at_.reset();
      tell(event::TimePassed{});
    });
  }
}

void Machine::apply(const FileEffect& effect) {
  std::visit(Overloaded{
                 [this](const ReadChunk& read) { tell(disk_.read(read)); },
                 [this](const WriteChunk& write) { tell(disk_.write(write)); },
                 [this](const AbandonTransfer& abandon) { disk_.abandon(abandon.transfer); },
                 [this](const DropFolder& drop) { disk_.drop(drop.job); },
             },
             effect);
}

// Slots

void Machine::in_slot(SlotIndex index, Duration delay, std::function<void()> action) {
  after(delay, [this, index, turn = slots_.at(index).turn, action = std::move(action)] {
    if (slots_.contains(index) && slots_.at(index).turn == turn) action();
  });
}

void Machine::start_group(StartGroup start) {
  invariant(!slots_.contains(start.slot) && slots_.size() < plan_.slots);
  std::vector<Launch>& launches = start.group.launches;
  slots_[start.slot] = {
      .job = start.job,
      .unstarted = {std::make_move_iterator(launches.begin()), std::make_move_iterator(launches.end())},
      .turn = ++turns_};
  if (launches.size() > 1) in_slot(start.slot, group_time_limit, [this, index = start.slot] { close_group(index); });
  in_slot(start.slot, 0s, [this, index = start.slot] { start_task(index); });
}

void Machine::start_task(SlotIndex index) {  // NOLINT(misc-no-recursion): called back, never nested.
  Slot& slot = slots_.at(index);
  const JobId job = slot.job->id();
  const Launch launch = std::move(slot.unstarted.front());
  slot.unstarted.pop_front();
  for (const Blob& input : blobs_of(launch.inputs)) invariant(disk_.find(job, input.hash) != nullptr);
  Behaviour behaviour = world_.behaviour(*this, *slot.job, launch);
  if (!behaviour.fault.empty()) {
    slot.news.fault = std::move(behaviour.fault);
    tell(event::SlotReported{index, std::move(slots_.extract(index).mapped().news)});
    return;
  }
  world_.executions.push_back({index_, job, launch.task, launch.attempt, now().instant});
  const Duration work = behaviour.work;
  in_slot(index, work, [this, index, job, behaviour = std::move(behaviour), number = world_.executions.size() - 1] {
    Execution& execution = world_.executions[number];
    execution.finished = now().instant;
    Result result{.task = execution.task,
                  .attempt = execution.attempt,
                  .started = now().wall - behaviour.work,
                  .finished = now().wall,
                  .exit_code = behaviour.exit_code,
                  .out = disk_.keep(job, behaviour.out)};
    for (const auto& [path, bytes] : behaviour.files)
      result.files.push_back({.path = path, .content = disk_.keep(job, bytes)});
    slots_.at(index).news.results.push_back(std::move(result));
    if (!slots_.at(index).unstarted.empty()) {
      start_task(index);
    } else {
      tell(event::SlotReported{index, std::move(slots_.extract(index).mapped().news)});
    }
  });
}

void Machine::close_group(SlotIndex index) {
  Slot& slot = slots_.at(index);
  slot.news.returned = static_cast<std::uint32_t>(std::exchange(slot.unstarted, {}).size());
  tell(event::SlotReported{index, std::exchange(slot.news, {})});
}

}  // namespace potluck::sim
