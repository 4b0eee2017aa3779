#include "testbed/sim/machine.hpp"

#include <algorithm>

#include "balancing/policies.hpp"
#include "protocol/invariant.hpp"
#include "protocol/overloaded.hpp"
#include "protocol/text.hpp"
#include "protocol/units.hpp"
#include "testbed/sim/network.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the agenda, never nested.
namespace potluck::sim {
namespace {

constexpr const char* no_space = "no space left on device";

bool writes(const StoreRequest& request) { return !request.records.empty(); }

// The membership is rewritten in place.
bool needs_space(const StoreRequest& request) {
  return !std::ranges::all_of(request.records,
                              [](const Record& record) { return std::holds_alternative<Membership>(record); });
}

}  // namespace

Machine::Machine(World& world, Network& network, NodeIndex index, MachinePlan plan)
    : world_(world),
      index_(index),
      network_(network),
      plan_(std::move(plan)),
      crypto_(testbed::stream_for(world.history.seed, "keys", index).next()) {
  if (plan_.name.empty()) plan_.name = "n" + std::to_string(index);
}

// Power

void Machine::start() {
  invariant(power_ != Power::running);
  if (std::exchange(power_, Power::running) == Power::asleep) {
    tell(event::TimePassed{});
    for (std::function<void()>& action : std::exchange(overslept_, {})) after(0s, std::move(action));
  } else {
    Profile profile{.name = plan_.name,
                    .cluster = plan_.cluster,
                    .labels = plan_.labels,
                    .slots = plan_.slots,
                    .takes_guests = true,
                    .allows_network = true};
    const std::uint64_t seed = testbed::stream_for(world_.history.seed, "choices", (life_ << 32U) | index_).next();
    node_ = std::make_unique<Node>(now(), crypto_, world_.passports,
                                   NodeSetup{std::move(profile), balancing::make_policy(plan_.policy).value(), seed,
                                             disk_.recover(), plan_.keepers});
    tell(event::Listening{plan_.listens ? std::vector{address()} : std::vector<Address>{}});
  }
  world_.paths.set_silent(index_, false);
}

void Machine::sleep() {
  if (power_ != Power::running) return;
  unsettled_ = false;
  power_ = Power::asleep;
  alarm_ = Instant::max();
  world_.paths.set_silent(index_, true);
}

void Machine::stop(Power power) {
  // What a dead process has written, the kernel still stores.
  if (power == Power::stopped && !hardware.disk_full) make_durable();
  if (power == Power::off) disk_.lose_unsynced_files();
  network_.on_stopping(*this, power == Power::stopped);
  world_.processors.kill_all(index_);
  power_ = power;
  ++life_;
  node_.reset();
  unsettled_ = false;
  alarm_ = Instant::max();
  overslept_.clear();
  committing_.clear();
  uncommitted_.clear();
  slots_.clear();
  world_.paths.set_silent(index_, power == Power::off);
  for (const auto& [client, on_reply] : std::exchange(clients_, {})) on_reply({});
}

// Events and effects

void Machine::after(Duration delay, std::function<void()> action) {
  world_.agenda.after(delay, [this, life = life_, action = std::move(action)] { run_in_life(life, action); });
}

void Machine::run_in_life(std::uint64_t life, const std::function<void()>& action) {
  if (life != life_) return;
  if (power_ == Power::asleep) {
    overslept_.push_back(action);
  } else {
    action();
  }
}

void Machine::tell(Event&& event) {
  testbed::History& history = world_.history;
  ++history.events;
  history.digest.add(world_.agenda.now().time_since_epoch().count()).add((event.index() << 32U) | index_);
  if (const auto* arrival = std::get_if<event::LinkMessage>(&event)) history.digest.add(arrival->message);
  node_->handle(now(), std::move(event));
  if (!std::exchange(unsettled_, true)) world_.unsettled.push_back(this);
}

void Machine::ask(Request request, std::function<void(Reply)> on_reply) {
  if (power_ != Power::running) {
    on_reply({});
    return;
  }
  last_client_ = successor(last_client_);
  clients_[last_client_] = std::move(on_reply);
  tell(event::ClientRequest{last_client_, std::move(request)});
}

void Machine::settle() {
  if (!std::exchange(unsettled_, false)) return;
  node_->settle(now());
  Effects& effects = world_.effects;
  node_->take_effects(effects);
  if (world_.sabotage) world_.sabotage(*this, effects);
  for (LinkEffect& effect : effects.links) network_.apply(*this, std::move(effect));
  if (!effects.store.empty()) {
    std::ranges::move(effects.store, std::back_inserter(uncommitted_));
    if (committing_.empty()) commit();
  }
  for (FileEffect& effect : effects.files) {
    files_done_ = std::max(files_done_, now().instant + hardware.disk_latency);
    after(files_done_ - now().instant, [this, effect = std::move(effect)] { apply(effect); });
  }
  for (SlotEffect& effect : effects.slots) {
    std::visit(Overloaded{[this](StartGroup& start) { start_group(std::move(start)); },
                          [this](const StopSlot& stop) { stop_slot(stop.slot); },
                          [this](const InterruptSlot& interrupt) {
                            if (slots_.contains(interrupt.slot)) in_slot(interrupt.slot, 0s, &Machine::save_checkpoint);
                          }},
               effect);
  }
  for (ClientReply& reply : effects.replies) {
    clients_.extract(reply.client).mapped()(std::move(reply.reply));
    tell(event::ClientGone{reply.client});
  }
  for (const std::string& line : effects.log) {
    if (world_.on_log) world_.on_log(*this, line);
  }
  effects.exit ? stop(Power::stopped) : set_alarm();
}

void Machine::set_alarm() {
  const Instant wake = std::max(node_->next_wake().value_or(Instant::max()), world_.agenda.now());
  if (wake >= alarm_) return;
  alarm_ = wake;
  world_.agenda.at(wake, [this, wake] {
    if (alarm_ != wake) return;
    alarm_ = Instant::max();
    tell(event::TimePassed{});
  });
}

// The disk

void Machine::commit() {
  committing_ = std::exchange(uncommitted_, {});
  if (committing_.empty()) return;
  after(std::ranges::any_of(committing_, writes) ? hardware.disk_latency : 0s, [this] {
    if (hardware.disk_full && std::ranges::any_of(committing_, needs_space)) {
      stop(Power::stopped);
      return;
    }
    for (Rows& rows : make_durable()) tell(event::Stored{std::move(rows)});
    commit();
  });
}

std::vector<Rows> Machine::make_durable() {
  std::vector<Rows> answers;
  for (StoreRequest& request : std::exchange(committing_, {})) {
    for (Record& record : request.records) {
      if (world_.on_durable) world_.on_durable(*this, record);
      disk_.store(std::move(record));
    }
    answers.push_back(disk_.select(request.query));
  }
  return answers;
}

void Machine::apply(const FileEffect& effect) {
  std::visit(Overloaded{
                 [this](const ReadChunk& read) { tell(disk_.read(read)); },
                 [this](const WriteChunk& write) {
                   if (hardware.disk_full) disk_.abandon(write.transfer);
                   tell(hardware.disk_full ? event::ChunkWritten{.transfer = write.transfer, .failure = no_space}
                                           : disk_.write(write));
                 },
                 [this](const AbandonTransfer& abandon) { disk_.abandon(abandon.transfer); },
                 [this](const DropFolder& drop) { disk_.drop(drop.job); },
                 [this](const DropBlob& drop) { disk_.drop(drop.job, drop.hash); },
             },
             effect);
}

// Slots

void Machine::in_slot(SlotIndex index, Duration delay, void (Machine::*action)(SlotIndex)) {
  after(delay, [this, index, turn = slots_.at(index).turn, action] {
    if (slots_.contains(index) && slots_.at(index).turn == turn) (this->*action)(index);
  });
}

void Machine::start_group(StartGroup start) {
  invariant(!slots_.contains(start.slot) && slots_.size() < plan_.slots);
  std::ranges::reverse(start.group.launches);
  const Slot& slot =
      slots_[start.slot] = {.job = start.job, .unstarted = std::move(start.group.launches), .turn = ++turns_};
  if (slot.unstarted.size() > 1) in_slot(start.slot, group_time_limit, &Machine::close_group);
  in_slot(start.slot, 0s, &Machine::start_task);
}

void Machine::start_task(SlotIndex index) {
  Slot& slot = slots_.at(index);
  const JobId job = slot.job->id();
  const Launch launch = std::move(slot.unstarted.back());
  slot.unstarted.pop_back();
  for (const Blob& input : blobs_of(launch.inputs)) invariant(disk_.find(job, input.hash) != nullptr);
  slot.behaviour = hardware.disk_full ? Behaviour{.fault = no_space} : world_.behaviour(*this, *slot.job, launch);
  if (!slot.behaviour.fault.empty()) {
    slot.news.fault = std::move(slot.behaviour.fault);
    tell(event::SlotReported{index, std::move(slots_.extract(index).mapped().news)});
    return;
  }
  Execution execution{index_, job, launch.task, launch.attempt};
  slot.checkpoints = launch.checkpoints;
  if (launch.checkpoint) go_on_from(*launch.checkpoint, slot, execution);
  slot.execution =
      world_.processors.start(execution, std::max<Duration>(slot.behaviour.work - slot.saved_work, 0s),
                              [this, index] { run_in_life(life_, [this, index] { finish_task(index); }); });
  if (launch.timeout > 0s)
    in_task(index, launch.timeout - std::min(launch.timeout, slot.saved_work), &Machine::time_out);
  if (launch.checkpoints && slot.behaviour.saves_every)
    in_task(index, *slot.behaviour.saves_every, &Machine::save_checkpoint);
}

// A checkpoint holds the number of the execution that saved it, and the work done by then.
void Machine::go_on_from(const Content& checkpoint, Slot& slot, Execution& execution) {
  const Disk::StoredFile* file = checkpoint.stored ? disk_.find(slot.job->id(), checkpoint.hash) : nullptr;
  const std::vector<std::string_view> words = split(file != nullptr ? file->head : checkpoint.bytes, ' ');
  if (words.size() < 2) return;
  execution.resumes = parse_number(words[0]).value_or(0);
  slot.saved_work = Duration(parse_number(words[1]).value_or(0));
}

void Machine::in_task(SlotIndex index, Duration delay, void (Machine::*action)(SlotIndex)) {
  after(delay, [this, index, execution = slots_.at(index).execution, action] {
    if (slots_.contains(index) && slots_.at(index).execution == execution) (this->*action)(index);
  });
}

void Machine::save_checkpoint(SlotIndex index) {
  Slot& slot = slots_.at(index);
  const std::uint32_t number = slot.execution.value_or(0);
  if (!slot.checkpoints || !slot.execution || world_.history.executions[number].finished()) return;
  world_.processors.stop(number, Execution::Ending::saved);
  const Duration work = slot.saved_work + world_.history.executions[number].work;
  SlotNews news{
      .returned = 1,
      .checkpoint = disk_.keep(slot.job->id(), sprint("{} {} ", number, work.count()), slot.behaviour.checkpoint_size)};
  slots_.erase(index);
  tell(event::SlotReported{index, std::move(news)});
}

void Machine::time_out(SlotIndex index) {
  const std::uint32_t number = slots_.at(index).execution.value_or(0);
  if (world_.history.executions[number].finished()) return;
  world_.processors.stop(number, Execution::Ending::timed_out);
  end_task(index, "it ran for longer than its time-out");
}

void Machine::finish_task(SlotIndex index) {
  const auto found = slots_.find(index);
  if (found == slots_.end() || !found->second.execution) return;
  if (world_.history.executions[found->second.execution.value_or(0)].finished()) end_task(index, "");
}

void Machine::end_task(SlotIndex index, std::string problem) {
  Slot& slot = slots_.at(index);
  const Execution& execution = world_.history.executions[std::exchange(slot.execution, std::nullopt).value_or(0)];
  // It began with the first of this node's executions that led up to this one.
  const Execution* first = &execution;
  while (first->resumes && world_.history.executions[*first->resumes].node == index_ &&
         world_.history.executions[*first->resumes].ended == first->started) {
    first = &world_.history.executions[*first->resumes];
  }
  Result result{.task = execution.task,
                .attempt = execution.attempt,
                .started = now().wall - (now().instant - first->started),
                .finished = now().wall,
                .exit_code = slot.behaviour.exit_code,
                .problem = std::move(problem),
                .out = disk_.keep(execution.job, std::move(slot.behaviour.out)),
                .ending = slot.behaviour.unstartable ? Ending::unstartable : Ending::ran};
  for (Behaviour::Output& file : slot.behaviour.files) {
    result.files.push_back({.path = file.path, .content = disk_.keep(execution.job, std::move(file.bytes), file.size)});
  }
  slot.news.results.push_back(std::move(result));
  if (slot.unstarted.empty()) {
    tell(event::SlotReported{index, std::move(slots_.extract(index).mapped().news)});
  } else {
    start_task(index);
  }
}

void Machine::close_group(SlotIndex index) {
  Slot& slot = slots_.at(index);
  slot.news.returned = static_cast<std::uint32_t>(std::exchange(slot.unstarted, {}).size());
  tell(event::SlotReported{index, std::exchange(slot.news, {})});
}

void Machine::stop_slot(SlotIndex index) {
  if (const auto slot = slots_.extract(index); slot && slot.mapped().execution) {
    world_.processors.stop(slot.mapped().execution.value_or(0));
  }
  tell(event::SlotStopped{index});
}

}  // namespace potluck::sim
// NOLINTEND(misc-no-recursion)
