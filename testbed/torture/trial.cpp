#include "testbed/torture/trial.hpp"

#include <algorithm>
#include <deque>

#include "protocol/invariant.hpp"
#include "protocol/text.hpp"
#include "testbed/sim/audit.hpp"
#include "testbed/torture/inspector.hpp"

namespace potluck::torture {
namespace {

namespace guarantee = testbed::guarantee;

constexpr Duration longest_calm = 48h;
constexpr Duration aftermath = 5min;  // For whatever is going to come back to life.
constexpr std::uint64_t most_events = 2'000'000;
constexpr std::int32_t not_found = 127;

struct Broken : std::exception {};
struct Endless : std::exception {};

class Trial {
 public:
  Trial(std::uint64_t seed, const Hooks& hooks)
      : hooks_(hooks), plan_(draw_plan(seed)), pool_(plan_.network, {.seed = seed}) {
    for (const NodePlan& node : plan_.nodes) {
      sim::Machine& machine = pool_.add_machine(node.machine);
      machine.hardware.disk_latency = node.disk_latency;
      world_.processors.set_speed(machine.index(), node.speed);
    }
    for (const JobPlan& job : plan_.jobs) {
      User& user = users_.emplace_back(pool_, job, narrator());
      Inspector& inspector = inspectors_.emplace_back(pool_, plan_, storm_, user, referee_);
      user.on_acknowledged = [this, &inspector] { inspector.on_acknowledged(!any_mishap_yet()); };
      user.on_second_result = std::bind_front(&Inspector::on_second_result, &inspector);
    }
    world_.behaviour = std::bind_front(&Trial::behave, this);
    world_.on_durable = std::bind_front(&Trial::on_durable, this);
    world_.on_log = std::bind_front(&Trial::on_log, this);
    world_.sabotage = hooks.sabotage;
    pool_.network().on_sent = std::bind_front(&Trial::on_sent, this);
    pool_.network().on_delivered = std::bind_front(&Trial::on_delivered, this);
  }

  Outcome run() && {
    try {
      form_pool();
      play();
    } catch (const Broken&) {
      narrator()("", "a guarantee is broken, so the run ends here");
    } catch (const Endless&) {
      for (Inspector& inspector : inspectors_) inspector.judge();
      referee_.blow(guarantee::progress, "the nodes talk without end");
    } catch (const std::logic_error& error) {
      referee_.blow(guarantee::soundness, error.what());
    }
    if (hand_offs_.size() > 0) reach(Path::lost_hand_off);
    outcome_.violations = std::move(world_.history.violations);
    for (testbed::Violation& violation : outcome_.violations) violation.at -= start_.time_since_epoch();
    outcome_.digest = world_.history.digest.value();
    return std::move(outcome_);
  }

 private:
  Narrate narrator() {
    return [this](std::string_view who, std::string_view what) {
      if (hooks_.tell) hooks_.tell(sprint("{:10.4f}  {:<4}  {}", to_seconds(pool_.now() - start_), who, what));
    };
  }

  void reach(Path path) { outcome_.paths.at(std::to_underlying(path)) = true; }

  [[nodiscard]] bool any_mishap_yet() const {
    return std::ranges::any_of(plan_.mishaps, [this](const Mishap& each) { return start_ + each.at <= pool_.now(); }) ||
           std::ranges::any_of(plan_.jobs, [](const JobPlan& job) { return job.poison.has_value(); });
  }

  void run_for(Duration duration) {
    for (const Instant deadline = pool_.now() + duration; pool_.step(deadline);) {
      if (!world_.history.violations.empty()) throw Broken();
      if (world_.history.events > most_events) throw Endless();
    }
  }

  Reply::Body ask(NodeIndex node, Request::Body request) {
    Reply::Body answer;
    pool_.ask(node, std::move(request), [&answer](Reply reply) { answer = std::move(reply.body); });
    while (answer.index() == 0) invariant(pool_.step(Instant::max()));
    return answer;
  }

  void form_pool() {
    for (NodeIndex node = 0; node < pool_.size(); ++node) {
      pool_.bring_up(node);
      if (node == 0) continue;
      Reply::Body ticket = ask(0, request::Invite{.lifetime = 1h});
      invariant(std::holds_alternative<Done>(ask(node, request::Join{std::get<Ticket>(std::move(ticket))})));
    }
    run_for(3s);
    start_ = pool_.now();
    for (NodeIndex node = 0; node < pool_.size(); ++node) {
      const sim::MachinePlan& plan = pool_[node].plan();
      narrator()(plan.name, sprint("{}, {}, {}{}{}", plan.policy, counted(plan.slots, "slot"),
                                   counted(plan.keepers, "keeper"), plan.listens ? "" : ", no port",
                                   plan_.nodes[node].flaw == NodePlan::Flaw::none ? "" : ", unfit"));
    }
  }

  void play() {
    storm_.begin();
    for (User& user : users_) world_.agenda.after(user.plan().at, [&user] { user.submit(); });
    run_for(plan_.storm + 1s);
    await_endings();
    run_for(aftermath);
    await_endings();
    if (pool_.now() < start_ + longest_calm) {
      for (User& user : users_) user.follow();
      await_endings();
    }
    for (Inspector& inspector : inspectors_) inspector.judge();
    if (const sim::Machine* busy = find_busy()) {
      referee_.blow(guarantee::progress, busy->plan().name + " is still busy, long after every job has ended");
    }
  }

  // A node may rightly wait for ever on a job whose ledgers are lost.
  const sim::Machine* find_busy() {
    if (storm_.lost_a_disk() && !std::ranges::all_of(inspectors_, &Inspector::can_end)) return nullptr;
    for (NodeIndex node = 0; node < pool_.size(); ++node) {
      if (!storm_.is_gone(node) && !(pool_[node].has_node() && pool_[node].node().idle())) return &pool_[node];
    }
    return nullptr;
  }

  void await_endings() {
    const auto is_done = [](const Inspector& each) { return each.unfinished_business().empty(); };
    for (Duration pause = 1s; pool_.now() < start_ + longest_calm; pause += pause / 4) {
      if (std::ranges::all_of(inspectors_, is_done) && find_busy() == nullptr) return;
      run_for(pause);
      // Waiting out the longest tasks on the slowest nodes would show nothing new.
      for (NodeIndex node = 0; node < pool_.size() && pause > 1min; ++node) world_.processors.set_speed(node, 50);
    }
  }

  std::size_t index_of(JobId job) const {
    return std::ranges::find(plan_.jobs, job, [](const JobPlan& each) { return each.spec.id; }) - plan_.jobs.begin();
  }

  sim::Behaviour behave(sim::Machine& machine, const Job& job, const Launch& launch) {
    const std::size_t index = index_of(job.id());
    const JobPlan& plan = plan_.jobs.at(index);
    const auto number = static_cast<std::uint32_t>(world_.history.executions.size());
    Random nature(std::to_underlying(job.id()) + std::to_underlying(launch.task));
    Random luck(nature.next() + number);
    sim::Behaviour task{.work = plan.work * (nature.below(16) == 0 ? 40 : 1 + nature.below(8)) / 4,
                        .out = testbed::mark_of(number),
                        .checkpoint_size = plan.checkpoint_bytes};
    task.saves_every = std::max<Duration>(plan.work / 2, 20ms);
    if (nature.below(100) < plan.failing_percent || luck.below(100) < plan.flaky_percent) task.exit_code = 1;
    if (const NodePlan::Flaw flaw = plan_.nodes[machine.index()].flaw; flaw != NodePlan::Flaw::none) {
      task.unstartable = flaw == NodePlan::Flaw::lacks_programs;
      task.exit_code = task.unstartable ? not_found : 1;
      task.work = 1ms;
    }
    if (plan.output_bytes > 0) {
      task.files = {
          {Bytes(testbed::output_name), testbed::output_head(task.out, plan.output_bytes), plan.output_bytes}};
    }
    if (plan.poison == launch.task) {
      task.work = 1h;
      machine.after(10ms, [this, node = machine.index()] { storm_.strike({.lasts = 2s, .node = node}); });
    }
    inspectors_.at(index).on_start(launch.task, task);
    return task;
  }

  void on_durable(sim::Machine& machine, const Record& record) {
    if (const auto* entry = std::get_if<NewResult>(&record)) {
      const Result& result = entry->result;
      inspectors_.at(index_of(entry->job)).on_result(machine, result);
      if (result.succeeded() && given_up_.contains({entry->job, result.task, result.attempt, result.node}))
        reach(Path::late_result);
    } else if (const auto* noted = std::get_if<NewNote>(&record)) {
      for (const Setback& setback : noted->note.setbacks) {
        if (setback.cause <= Setback::Cause::node_lost)
          given_up_.emplace(noted->job, noted->note.task, setback.attempt, setback.node);
      }
    }
  }

  void on_log(const sim::Machine& machine, const std::string& line) {
    if (line.contains(": took over from ")) reach(Path::takeover);
    if (line.contains(": gave way to ")) reach(Path::two_leads);
    narrator()(machine.plan().name, line);
  }

  void on_sent(sim::Machine& from, const sim::Machine& /*to*/, const Transmit& order) {
    if (const std::string lie = sim::find_false_promise(from, order); !lie.empty())
      referee_.blow(guarantee::survival, lie);
    if (const auto pulled = sim::read_if<Pulled>(order); pulled && !pulled->page.results.empty()) reach(Path::merge);
    if (const auto batch = sim::read_if<Batch>(order)) hand_offs_[batch->id] = true;
    if (order.kind == kind_of<Receipt>) receipts_.insert(order.message);
  }

  void on_delivered(const sim::Machine& /*from*/, const sim::Machine& /*to*/, const Bytes& message) {
    if (receipts_.empty() || message.size() > limits::kib || receipts_.erase(message) == 0) return;
    hand_offs_.erase(std::get<Receipt>(decode<Envelope>(message).value_or(Envelope{}).body).batch);
  }

  const Hooks& hooks_;
  Plan plan_;
  sim::SimulatedPool pool_;
  sim::World& world_ = pool_.world();
  Instant start_ = pool_.now();
  testbed::Referee referee_{world_};
  Storm storm_{pool_, plan_, narrator()};
  std::deque<User> users_;
  std::deque<Inspector> inspectors_;
  Outcome outcome_;
  std::set<std::tuple<JobId, Task, Attempt, NodeId>> given_up_;
  Lookup<RequestId, bool> hand_offs_;  // Those whose senders have had no receipt.
  std::set<Bytes> receipts_;           // On their way.
};

}  // namespace

Outcome run_trial(std::uint64_t seed, const Hooks& hooks) { return Trial(seed, hooks).run(); }

}  // namespace potluck::torture
