#include "testbed/torture/storm.hpp"

#include <algorithm>

#include "protocol/text.hpp"
#include "protocol/units.hpp"

namespace potluck::torture {
namespace {

using testbed::Departure;
using Kind = Mishap::Kind;
using Power = sim::Machine::Power;

constexpr Duration time_to_recover = 5s;

}  // namespace

void Storm::begin() {
  for (const Mishap& mishap : plan_.mishaps) pool_.world().agenda.after(mishap.at, [this, &mishap] { strike(mishap); });
}

void Storm::strike(const Mishap& mishap) {
  const NodeIndex node = mishap.node;
  if (states_[node].gone) return;
  sim::Machine& machine = pool_[node];
  const std::string name = machine.plan().name;
  std::string what = sprint("{} for {}", to_string(mishap.kind), describe(mishap.lasts));
  const bool divides = mishap.kind == Kind::partition || mishap.kind == Kind::one_way_cut;
  for (const NodeIndex other : divides ? mishap.side : std::vector<NodeIndex>{}) what += " " + pool_[other].plan().name;
  narrate_(name, what);
  gentle_ = gentle_ && mishap.kind < Kind::vanish && pool_.now() >= quiet_from_;
  quiet_from_ = pool_.now() + mishap.lasts + time_to_recover;

  std::function<void()> end;
  if (divides) {
    end = cut(mishap);
  } else if (mishap.kind == Kind::leave || mishap.kind == Kind::sleep) {
    end = take_down(node, mishap.kind == Kind::leave ? Departure::leave : Departure::sleep);
  } else if (mishap.kind == Kind::vanish || mishap.kind == Kind::go_for_good) {
    end = take_down(node, Departure::vanish);
  } else if (mishap.kind == Kind::crash || mishap.kind == Kind::move || mishap.kind == Kind::lose_ledgers) {
    end = take_down(node, Departure::crash);
  } else {
    end = ail(mishap);
  }
  if (mishap.kind == Kind::move) ++machine.port;
  if (mishap.kind == Kind::lose_ledgers) machine.disk().lose_ledgers();
  states_[node].gone = mishap.kind == Kind::go_for_good;
  lost_a_disk_ = lost_a_disk_ || mishap.kind >= Kind::lose_ledgers;
  pool_.world().agenda.after(mishap.lasts, [this, name, kind = mishap.kind, end = std::move(end)] {
    if (kind != Kind::go_for_good) narrate_(name, sprint("end of {}", to_string(kind)));
    end();
  });
}

std::function<void()> Storm::take_down(NodeIndex node, Departure how) {
  ++states_[node].outages;
  const Power power = pool_[node].power();
  const bool kills = how == Departure::crash || how == Departure::vanish;
  if (power == Power::running || (power == Power::asleep && kills)) pool_.take_down(node, how);
  if (pool_[node].power() == Power::asleep) pool_.world().processors.set_speed(node, 0);
  return [this, node] {
    --states_[node].outages;
    revive(node);
  };
}

void Storm::revive(NodeIndex node) {
  if (states_[node].outages > 0 || states_[node].gone) return;
  pool_.world().processors.set_speed(node, plan_.nodes[node].speed);
  pool_.bring_up(node);
}

std::function<void()> Storm::cut(const Mishap& mishap) {
  std::vector<NodeIndex> others;
  for (NodeIndex node = 0; node < plan_.nodes.size(); ++node) {
    if (std::ranges::count(mishap.side, node) == 0) others.push_back(node);
  }
  testbed::Paths& paths = pool_.world().paths;
  std::vector<std::size_t> cuts{paths.cut(mishap.side, others, pool_.now())};
  if (mishap.kind == Kind::partition) cuts.push_back(paths.cut(others, mishap.side, pool_.now()));
  return [this, &paths, cuts] {
    for (const std::size_t cut : cuts) paths.mend(cut, pool_.now());
  };
}

std::function<void()> Storm::ail(const Mishap& mishap) {
  const NodeIndex node = mishap.node;
  testbed::Hardware& hardware = pool_[node].hardware;
  if (mishap.kind == Kind::clock_jump) hardware.clock_error = node % 2 == 0 ? 24h * 30 : -24h * 30;
  if (mishap.kind == Kind::slow_disk) hardware.disk_latency = std::min<Duration>(mishap.lasts, 30s);
  if (mishap.kind == Kind::full_disk) hardware.disk_full = true;
  if (mishap.kind == Kind::slow_processor && states_[node].outages == 0) pool_.world().processors.set_speed(node, 0.01);
  return [this, node, &hardware] {
    hardware = {.disk_latency = plan_.nodes[node].disk_latency};
    revive(node);  // A node stops when it cannot write its ledgers.
  };
}

}  // namespace potluck::torture
