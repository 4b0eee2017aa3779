#include "testbed/model/weather.hpp"

#include <algorithm>

namespace potluck::testbed {
namespace {

constexpr Duration shortest_spell = 1ms;
constexpr double most_background_load = 0.99;  // A scheduler leaves even an idle process something.

}  // namespace

Weather::Weather(const Scenario& scenario, World& world, Stage& stage)
    : scenario_(scenario), world_(world), stage_(stage), machines_(scenario.nodes.size()) {
  for (NodeIndex node = 0; node < machines_.size(); ++node) {
    if (scenario.group_of(node).churn) churners_.emplace_back(node, Comings(scenario, world.history.seed, node));
  }
}

void Weather::prepare() {
  for (const auto& [node, comings] : churners_) follow_churn(node, comings);
}

void Weather::start() {
  started_ = true;
  last_fault_change_ = world_.agenda.now();
  for (NodeIndex node = 0; node < machines_.size(); ++node) {
    if (const auto& background = scenario_.group_of(node).background) {
      vary_background(node, *background, stream_for(world_.history.seed, "background", node));
    }
    refresh(node);
  }
  for (auto& [node, comings] : churners_) schedule_churn(node, comings);
  for (std::size_t index = 0; index < scenario_.faults.size(); ++index) {
    changes_to_come_ += scenario_.faults[index].lasts ? 2 : 1;
    world_.agenda.after(scenario_.faults[index].at, [this, index] { begin_fault(index); });
  }
}

// The state of a machine

std::size_t Weather::note(NodeIndex node, std::string_view kind, std::optional<Departure> departure) {
  world_.history.troubles.push_back({node, kind, departure, world_.agenda.now()});
  return world_.history.troubles.size() - 1;
}

std::size_t Weather::begin_outage(NodeIndex node, Departure how) {
  Machine& machine = machines_[node];
  const bool wakes_to_die = machine.how == Departure::sleep && how != Departure::sleep;
  if (machine.outages++ == 0 || wakes_to_die) {
    machine.how = machine.outages > 1 ? Departure::vanish : how;
    stage_.take_down(node, machine.how);
    refresh(node);
  }
  return note(node, to_string(how), how);
}

void Weather::end_outage(NodeIndex node, std::size_t trouble) {
  world_.history.troubles[trouble].end = world_.agenda.now();
  if (--machines_[node].outages > 0) return;
  refresh(node);
  stage_.bring_up(node);
  on_return();
}

void Weather::refresh(NodeIndex node) {
  Machine& machine = machines_[node];
  const NodeRecord& record = world_.history.nodes[node];
  double speed = record.speed * (1 - machine.background);
  machine.hardware = {scenario_.group_of(node).disk_latency};
  for (const Fault* fault : machine.ailments) {
    if (const auto* slow = std::get_if<Fault::Slow>(&fault->kind)) speed /= slow->factor;
    if (const auto* disk = std::get_if<Fault::SlowDisk>(&fault->kind)) machine.hardware.disk_latency += disk->latency;
    if (const auto* jump = std::get_if<Fault::ClockJump>(&fault->kind)) machine.hardware.clock_error += jump->by;
    if (std::holds_alternative<Fault::FullDisk>(fault->kind)) machine.hardware.disk_full = true;
  }
  stage_.set_hardware(node, machine.hardware);
  world_.processors.set_speed(node, is_up(node) || machine.how == Departure::leave ? speed : 0);

  capacity_.slots -= machine.slots;
  capacity_.speed -= machine.speed;
  machine.slots = is_up(node) ? record.slots : 0;
  machine.speed = speed * machine.slots;
  capacity_.slots += machine.slots;
  capacity_.speed = capacity_.slots == 0 ? 0 : capacity_.speed + machine.speed;
  capacity_.at = world_.agenda.now();
  std::vector<Capacity>& steps = world_.history.capacity;
  if (!steps.empty() && steps.back().at == capacity_.at) steps.pop_back();
  if (started_) steps.push_back(capacity_);
}

// Churn and background load

void Weather::follow_churn(NodeIndex node, const Comings& comings) {
  Machine& machine = machines_[node];
  if (comings.up() && machine.churned) {
    end_outage(node, std::exchange(machine.churned, std::nullopt).value_or(0));
  } else if (!comings.up() && !machine.churned) {
    machine.churned = begin_outage(node, scenario_.group_of(node).churn.value_or(Churn{}).how);
    if (!comings.next_change()) ++machine.lasting_outages;
  }
}

void Weather::schedule_churn(NodeIndex node, Comings& comings) {  // NOLINT(misc-no-recursion): called back.
  const std::optional<Duration> change = comings.next_change();
  if (!change) return;
  world_.agenda.at(world_.history.start + *change, [this, node, &comings] {
    comings.advance();
    follow_churn(node, comings);
    schedule_churn(node, comings);
  });
}

// NOLINTNEXTLINE(misc-no-recursion): called back, never nested.
void Weather::vary_background(NodeIndex node, const Background& background, Random random) {
  machines_[node].background = std::min(background.load.draw(random), most_background_load);
  refresh(node);
  const Duration spell = std::max(background.every.draw_duration(random), shortest_spell);
  world_.agenda.after(spell, [this, node, &background, random] { vary_background(node, background, random); });
}

// Listed faults

void Weather::begin_fault(std::size_t index) {
  const Fault& fault = scenario_.faults[index];
  std::vector<std::function<void()>> endings;
  if (const auto* partition = std::get_if<Fault::Partition>(&fault.kind)) endings = divide(*partition);
  for (const NodeIndex node : draw_victims(scenario_, world_.history.seed, index))
    endings.push_back(strike(fault, node));
  --changes_to_come_;
  last_fault_change_ = world_.agenda.now();
  if (!fault.lasts) return;
  world_.agenda.after(*fault.lasts, [this, endings = std::move(endings)] {
    --changes_to_come_;
    last_fault_change_ = world_.agenda.now();
    for (const auto& ending : endings) ending();
  });
}

std::function<void()> Weather::strike(const Fault& fault, NodeIndex node) {
  if (const auto* outage = std::get_if<Fault::Outage>(&fault.kind)) {
    if (!fault.lasts) ++machines_[node].lasting_outages;
    return [this, node, trouble = begin_outage(node, outage->how)] { end_outage(node, trouble); };
  }
  machines_[node].ailments.push_back(&fault);
  refresh(node);
  return [this, node, &fault, trouble = note(node, name_of(fault), std::nullopt)] {
    world_.history.troubles[trouble].end = world_.agenda.now();
    std::erase(machines_[node].ailments, &fault);
    refresh(node);
    if (!is_up(node) || !std::holds_alternative<Fault::FullDisk>(fault.kind)) return;
    stage_.bring_up(node);  // A node stops when it cannot write its ledger.
    on_return();
  };
}

std::vector<std::function<void()>> Weather::divide(const Fault::Partition& partition) {
  std::vector<std::function<void()>> endings;
  const auto& sides = partition.sides;
  for (std::size_t from = 0; from < sides.size(); ++from) {
    std::vector<NodeIndex> beyond;
    for (std::size_t to = partition.one_way ? from : 0; to < sides.size(); ++to) {
      if (to != from) beyond.insert(beyond.end(), sides[to].begin(), sides[to].end());
    }
    if (!beyond.empty()) {
      const std::size_t cut = world_.paths.cut(sides[from], beyond, world_.agenda.now());
      endings.emplace_back([this, cut] { world_.paths.mend(cut, world_.agenda.now()); });
    }
    for (const NodeIndex node : sides[from]) {
      endings.emplace_back([this, trouble = note(node, "partition", std::nullopt)] {
        world_.history.troubles[trouble].end = world_.agenda.now();
      });
    }
  }
  return endings;
}

}  // namespace potluck::testbed
