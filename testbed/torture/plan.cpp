#include "testbed/torture/plan.hpp"

#include <algorithm>
#include <array>

namespace potluck::torture {
namespace {

constexpr std::array mishap_names{"crash",     "leave",        "clock jump", "slow processor", "vanish",
                                  "sleep",     "move",         "partition",  "one-way cut",    "slow disk",
                                  "full disk", "lose ledgers", "go for good"};

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(testbed::stream_for(seed, "torture")) {}

  bool one_in(std::uint64_t count) { return random_.below(count) == 0; }
  std::uint32_t up_to(std::uint64_t most) { return static_cast<std::uint32_t>(random_.below(most + 1)); }
  Duration within(Duration most) { return Duration(random_.below(most.count() + 1)); }
  std::uint64_t bits() { return random_.next(); }

  template <class Item>
  Item among(std::initializer_list<Item> items) {
    return items.begin()[random_.below(items.size())];
  }

 private:
  Random random_;
};

std::string draw_policy(Dice& dice) {
  return dice.among<const char*>({"adaptive", "adaptive", "adaptive", "sender", "receiver", "symmetric",
                                  "random-stealing", "crs", "k-site", "wqr", "wqr:copies=3", "receiver:retry=0"});
}

void draw_nodes(Dice& dice, Plan& plan) {
  const std::uint32_t count = dice.among<std::uint32_t>({1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 8, 12});
  const std::string policy = draw_policy(dice);
  const bool mixed = dice.one_in(3);
  const bool odd = dice.one_in(2);
  const std::uint32_t clusters = dice.among<std::uint32_t>({1, 1, 2, 3});
  const std::uint32_t keepers = dice.among<std::uint32_t>({3, 3, 3, 3, 2, 1});
  for (std::uint32_t index = 0; index < count; ++index) {
    NodePlan node{.machine = {.slots = 1 + dice.up_to(2),
                              .policy = mixed ? draw_policy(dice) : policy,
                              .cluster = "c" + std::to_string(dice.up_to(clusters - 1)),
                              .keepers = keepers},
                  .speed = dice.among({1.0, 1.0, 1.0, 2.0, 0.1}),
                  .disk_latency = dice.among<Duration>({100us, 1ms, 1ms, 10ms, 100ms})};
    if (index > 0 && odd) {
      node.machine.listens = !dice.one_in(6);
      if (dice.one_in(8)) node.machine.slots = 0;
      if (node.machine.slots > 0 && dice.one_in(12)) node.machine.policy = "none";
      if (dice.one_in(12)) node.flaw = dice.among({NodePlan::Flaw::lacks_programs, NodePlan::Flaw::fails_everything});
    }
    plan.nodes.push_back(std::move(node));
  }
}

// A task is given up only once five nodes have died of it and a keeper has seen that.
bool can_outlive_poison(const Plan& plan) {
  return plan.nodes.size() >= 8 &&
         std::ranges::all_of(plan.nodes,
                             [](const NodePlan& node) {
                               return node.machine.listens && node.machine.slots > 0 &&
                                      node.machine.policy == "adaptive" && node.machine.keepers > 1 &&
                                      node.flaw == NodePlan::Flaw::none;
                             }) &&
         std::ranges::count(plan.mishaps, Mishap::Kind::go_for_good, &Mishap::kind) == 0;
}

JobPlan draw_job(Dice& dice, const Plan& plan) {
  JobPlan job{.at = dice.within(plan.storm * 2 / 3),
              .origin = dice.up_to(plan.nodes.size() - 1),
              .spec = {.id = job_id_from_entropy(dice.bits()), .words = {Pattern::literal("work")}}};
  JobSpec& spec = job.spec;
  spec.repeat = 1 + dice.up_to(dice.among<std::uint32_t>({0, 3, 10, 30, 30, 100}));
  job.work =
      std::max<Duration>(dice.within(plan.storm * 2 * static_cast<int>(plan.nodes.size()) / (spec.repeat + 8)), 1ms);
  if (dice.one_in(8)) job.work = dice.among<Duration>({100us, 2ms, 20ms});
  if (job.work < 10ms && dice.one_in(4)) spec.repeat = dice.up_to(2500);
  if (dice.one_in(4)) job.input_bytes = dice.among<std::uint64_t>({100, 20'000, 600'000});
  if (dice.one_in(4) && spec.repeat < 200) job.output_bytes = dice.among<std::uint64_t>({100, 20'000, 20'000, 300'000});
  if (dice.one_in(3)) job.failing_percent = dice.among<std::uint32_t>({5, 30, 100});
  if (dice.one_in(4)) job.flaky_percent = dice.among<std::uint32_t>({10, 50});
  if (dice.one_in(3)) spec.retries = 1 + dice.up_to(2);
  if (dice.one_in(8)) spec.max_fails = 1 + dice.up_to(4);
  if (dice.one_in(8)) spec.timeout = job.work * 3;
  spec.network = dice.one_in(4);
  spec.rerunnable = spec.network && dice.one_in(4);
  spec.checkpoints = !spec.has_effects() && spec.repeat < 50 && dice.one_in(4);
  job.checkpoint_bytes = dice.among<std::uint64_t>({0, 20'000});
  if (can_outlive_poison(plan) && spec.repeat > 0 && dice.one_in(3)) job.poison = Task{1 + dice.up_to(spec.repeat - 1)};
  for (std::uint32_t count = dice.among<std::uint32_t>({0, 0, 1, 2, 4}); count > 0; --count) {
    using enum Action::Kind;
    job.actions.push_back({dice.among({cancel, cancel, retry, retry, retry, remove}),
                           dice.within(dice.among<Duration>({10ms, plan.storm / 4, plan.storm}))});
  }
  return job;
}

// Each seed has only some kinds, so that the mild ones are not always drowned by the worst.
void draw_mishaps(Dice& dice, Plan& plan) {
  std::vector<Mishap::Kind> menu;
  for (std::size_t kind = 0; kind < mishap_names.size(); ++kind) {
    if (dice.one_in(3)) menu.push_back(static_cast<Mishap::Kind>(kind));
  }
  if (menu.empty() || dice.one_in(8)) menu = {Mishap::Kind::crash, Mishap::Kind::leave};
  for (std::uint32_t count = dice.up_to(dice.among<std::uint32_t>({2, 6, 20, 40})); count > 0; --count) {
    Mishap mishap{.kind = menu[dice.up_to(menu.size() - 1)],
                  .at = dice.within(plan.storm),
                  .node = dice.up_to(plan.nodes.size() - 1)};
    // Some strike at the very moment of another.
    if (!plan.mishaps.empty() && dice.one_in(4))
      mishap.at = plan.mishaps.back().at + dice.within(dice.among<Duration>({5ms, 300ms}));
    mishap.at = std::min(mishap.at, plan.storm);
    mishap.lasts = std::min(dice.within(dice.among<Duration>({100ms, 2s, 10s, plan.storm})), plan.storm - mishap.at);
    for (NodeIndex node = 0; node < plan.nodes.size(); ++node) {
      if (node == mishap.node || dice.one_in(3)) mishap.side.push_back(node);
    }
    const bool spares_first = mishap.kind == Mishap::Kind::move || mishap.kind == Mishap::Kind::go_for_good;
    if (mishap.node != 0 || !spares_first) plan.mishaps.push_back(std::move(mishap));
  }
}

}  // namespace

std::string_view to_string(Mishap::Kind kind) { return mishap_names.at(std::to_underlying(kind)); }

Plan draw_plan(std::uint64_t seed) {
  using testbed::Distribution;
  Dice dice(seed);
  Plan plan{.storm = dice.among<Duration>({5s, 20s, 20s, 60s, 5min})};
  plan.network.local.latency = Distribution::constant(dice.among({50e-6, 250e-6, 5e-3}));
  plan.network.wide = {Distribution::constant(dice.among({5e-3, 50e-3, 150e-3})),
                       Distribution::constant(dice.among({1e6, 1e8}))};
  draw_nodes(dice, plan);
  draw_mishaps(dice, plan);
  for (std::uint32_t count = 1 + dice.up_to(3); count > 0; --count) {
    JobPlan& job = plan.jobs.emplace_back(draw_job(dice, plan));
    if (plan.mishaps.empty() || !dice.one_in(3)) continue;
    const Mishap& mishap = plan.mishaps[dice.up_to(plan.mishaps.size() - 1)];
    job.origin = mishap.node;
    job.at = mishap.at - std::min(mishap.at, dice.within(dice.among<Duration>({3ms, 300ms, 5s})));
  }
  return plan;
}

}  // namespace potluck::torture
