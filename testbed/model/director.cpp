#include "testbed/model/director.hpp"

#include <algorithm>
#include <stdexcept>

#include "protocol/text.hpp"
#include "protocol/units.hpp"
#include "testbed/model/suspicions.hpp"

namespace potluck::testbed {
namespace {

constexpr Duration resubmitting_delay = 1s;
constexpr Duration enrolling_retry = 100ms;

std::string reason_in(const Reply& reply) {
  const auto* refusal = std::get_if<Refusal>(&reply.body);
  return refusal != nullptr ? refusal->reason : "the node stopped";
}

}  // namespace

Director::Director(const Scenario& scenario, World& world, Stage& stage, Duration patience,
                   std::function<void()> on_over)
    : scenario_(scenario),
      world_(world),
      history_(world.history),
      stage_(stage),
      patience_(patience),
      on_over_(std::move(on_over)),
      ids_(stream_for(history_.seed, "job ids")),
      unfinished_(history_.jobs.size()) {
  for (NodeIndex node = 0; node < history_.nodes.size(); ++node) names_[history_.nodes[node].name] = node;
  weather_.on_return = [this] {
    for (const JobIndex job : std::exchange(homeless_, {})) submit(job);
  };
}

std::optional<NodeIndex> Director::node_called(const std::string& name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<JobIndex> Director::index_of(JobId job) const {
  const JobIndex* found = indices_.find(job);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

RunProgress Director::progress() const {
  if (!started_) return {.tasks = history_.tasks.size()};
  const Duration elapsed = world_.agenda.now() - history_.start;
  const double fraction = scenario_.duration
                              ? to_seconds(elapsed) / to_seconds(*scenario_.duration)
                              : static_cast<double>(results_) / static_cast<double>(history_.tasks.size());
  return {elapsed, results_, history_.tasks.size(), std::min(fraction, 1.0)};
}

// A submission that was cut off may live on beside the one that replaced it. Nobody waits for it.
std::optional<JobIndex> Director::current(JobId job) const {
  const auto index = index_of(job);
  return index && history_.jobs[*index].id == job ? index : std::nullopt;
}

// The warm-up. Nodes join, in random order, during its first half; those that start down then go.

void Director::begin() {
  began_ = history_.start = world_.agenda.now();
  stage_.bring_up(0);
  const auto count = static_cast<std::uint32_t>(history_.nodes.size());
  stage_.ask(0, request::Invite{.uses = count, .lifetime = scenario_.warm_up + 24h}, [this, count](const Reply& reply) {
    if (!std::holds_alternative<Ticket>(reply.body)) throw std::runtime_error("no ticket: " + reason_in(reply));
    std::vector<NodeIndex> order;
    for (NodeIndex node = 1; node < count; ++node) order.push_back(node);
    stream_for(history_.seed, "joining").keep_sample(order, order.size());
    for (std::uint32_t place = 0; place < order.size(); ++place) {
      world_.agenda.after(scenario_.warm_up / 2 / count * place,
                          [this, node = order[place], ticket = std::get<Ticket>(reply.body)] { enrol(node, ticket); });
    }
    on_enrolled();
  });
}

void Director::enrol(NodeIndex node, const Ticket& ticket) {  // NOLINT(misc-no-recursion): called back.
  stage_.bring_up(node);
  stage_.ask(node, request::Join{ticket}, [this, node, ticket](const Reply& reply) {
    if (std::holds_alternative<Done>(reply.body)) {
      on_enrolled();
    } else if (reply.body.index() != 0 && world_.agenda.now() < began_ + scenario_.warm_up + patience_) {
      world_.agenda.after(enrolling_retry, [this, node, ticket] { enrol(node, ticket); });
    } else {
      throw Unplayable(
          sprint("{} cannot join the pool; is the network too slow for nodes to answer each other within seconds?",
                 history_.nodes[node].name));
    }
  });
}

void Director::on_enrolled() {
  if (++enrolled_ < history_.nodes.size()) return;
  world_.agenda.at(std::max(world_.agenda.now(), began_ + (scenario_.warm_up / 2)), [this] {
    weather_.prepare();
    world_.agenda.after(scenario_.warm_up / 2, [this] { start(); });
  });
}

void Director::start() {
  started_ = true;
  last_news_ = history_.start = world_.agenda.now();
  history_.traffic = {.sent_by = std::vector<std::uint64_t>(history_.nodes.size())};
  weather_.start();
  for (auto job = static_cast<JobIndex>(history_.jobs.size()); job-- > 0;) {
    if (history_.jobs[job].parents == 0) to_release_.push_back(job);
  }
  std::ranges::stable_sort(to_release_, std::greater(), [this](JobIndex job) { return history_.jobs[job].at; });
  world_.agenda.after(0s, [this] { release_due_jobs(); });  // After the faults that are due at once.
  if (scenario_.duration) {
    world_.agenda.after(*scenario_.duration, [this] {
      if (unfinished_ > 0)
        history_.notes.push_back(sprint("stopped at its duration with {} unfinished", counted(unfinished_, "job")));
      finish();
    });
  }
  world_.agenda.after(patience_ / 64, [this] { watch_for_stall(); });
}

// Jobs

void Director::release_due_jobs() {  // NOLINT(misc-no-recursion): called back, never nested.
  for (; !to_release_.empty(); to_release_.pop_back()) {
    const Instant due = history_.start + history_.jobs[to_release_.back()].at;
    if (due > world_.agenda.now()) {
      world_.agenda.at(due, [this] { release_due_jobs(); });
      return;
    }
    release(to_release_.back());
  }
}

void Director::release(JobIndex job) {
  last_news_ = world_.agenda.now();
  history_.jobs[job].submitted = last_news_;
  submit(job);
}

std::optional<NodeIndex> Director::pick_origin(const JobRecord& job) const {
  const auto willing = [this](NodeIndex node) { return weather_.is_up(node) && !weather_.disk_is_full(node); };
  const std::vector<NodeIndex>& nodes = scenario_.workloads[job.workload].at_nodes;
  if (std::ranges::none_of(nodes, willing)) return std::nullopt;
  for (Random random(job.pick);;) {
    if (const NodeIndex node = nodes[random.below(nodes.size())]; willing(node)) return node;
  }
}

void Director::submit(JobIndex job) {  // NOLINT(misc-no-recursion): called back, never nested.
  JobRecord& record = history_.jobs[job];
  const std::optional<NodeIndex> origin = pick_origin(record);
  if (!origin) {
    homeless_.push_back(job);
    had_to_wait_ = true;
    return;
  }
  JobSpec spec{.id = job_id_from_entropy(ids_.next()),
               .words = {Pattern::literal(Bytes(task_program)), Pattern::literal(std::to_string(record.output_bytes))},
               .repeat = record.tasks,
               .checkpoints = record.saves_every.has_value()};
  if (record.input_bytes > 0) {
    const Content content = stage_.place_input(*origin, spec.id, record.input_bytes);
    spec.mentions = {Pattern::literal("input")};
    spec.shipments = {{"input", {{.path = "input", .mode = 0644, .content = content}}}};
  }
  record.id = spec.id;
  record.origin = *origin;
  record.keepers = {*origin};
  indices_[spec.id] = job;
  stage_.ask(*origin, request::Submit{std::move(spec)}, [this, job](const Reply& reply) { on_submitted(job, reply); });
}

void Director::on_submitted(JobIndex job, const Reply& reply) {  // NOLINT(misc-no-recursion): called back.
  JobRecord& record = history_.jobs[job];
  if (std::holds_alternative<Refusal>(reply.body)) throw std::runtime_error("a job was refused: " + reason_in(reply));
  record.acknowledged = reply.body.index() != 0;
  if (record.acknowledged || record.finished) return;
  record.id.reset();
  for (TaskRecord& task : std::span(history_.tasks).subspan(record.first_task, record.tasks)) {
    if (task.execution) set_useful(history_, *task.execution, false);
    task = {task.work};
  }
  world_.agenda.after(resubmitting_delay, [this, job] { submit(job); });
}

void Director::on_result(JobId job, const Result& result, std::string_view output) {
  if (const auto index = current(job); index && referee_.check_result(*index, result, output)) {
    ++results_;
    last_news_ = world_.agenda.now();
  }
}

void Director::on_kept(JobId job, NodeIndex node) {
  const auto index = current(job);
  if (index && std::ranges::count(history_.jobs[*index].keepers, node) == 0)
    history_.jobs[*index].keepers.push_back(node);
}

void Director::on_ending(const JobStatus& status, std::size_t stored) {
  const auto index = current(status.id);
  if (!index || history_.jobs[*index].finished) return;
  referee_.check_ending(*index, status, stored);
  history_.jobs[*index].finished = world_.agenda.now();
  for (const JobIndex child : history_.jobs[*index].children) {
    if (--history_.jobs[child].parents == 0) world_.agenda.after(0s, [this, child] { release(child); });
  }
  if (--unfinished_ == 0 && !scenario_.duration) finish();
}

void Director::on_log_line(NodeIndex node, std::string_view line) {
  constexpr std::string_view lost = "lost ";
  if (!line.starts_with(lost)) return;
  const std::size_t colon = line.find(": ");
  if (const auto peer = node_called(std::string(line.substr(lost.size(), colon - lost.size())))) {
    history_.suspicions.push_back({world_.agenda.now(), node, *peer, false, std::string(line.substr(colon + 2))});
  }
}

// The end

// NOLINTNEXTLINE(misc-no-recursion): called back, never nested.
void Director::watch_for_stall() {
  if (unfinished_ == 0) return;
  const Instant now = world_.agenda.now();
  const bool hope = has_hope();
  if (hope) last_news_ = now;
  if (!hope && (all_excused() ||
                now - std::max({last_news_, weather_.last_fault_change(), world_.last_transfer}) >= patience_)) {
    give_up();
  } else {
    world_.agenda.after(patience_ / 64, [this] { watch_for_stall(); });
  }
}

// Whether something is going on, or will come about with no help from the nodes.
bool Director::has_hope() const {
  if (!to_release_.empty() || weather_.faults_to_come() || world_.processors.any_advancing()) return true;
  return std::ranges::any_of(history_.jobs, [this](const JobRecord& job) {
    return job.submitted && !job.finished && !excuse_for(job, &Weather::is_up).empty() &&
           excuse_for(job, &Weather::will_be_up).empty();
  });
}

// Why no pool could finish the job with the nodes that are `there`. Empty if one could.
std::string Director::excuse_for(const JobRecord& job, Presence there) const {
  const auto is_usable = [&](NodeIndex node) { return (weather_.*there)(node) && !weather_.disk_is_full(node); };
  if (!job.submitted) return "an earlier step did not end";
  if (!job.id) {
    return std::ranges::any_of(scenario_.workloads[job.workload].at_nodes, is_usable)
               ? ""
               : "no node that could take it is up";
  }
  if (std::ranges::none_of(job.keepers, is_usable)) {
    const bool full = std::ranges::any_of(job.keepers, [this](NodeIndex node) { return weather_.disk_is_full(node); });
    return full ? "the disk that keeps its ledger is full" : "every node that keeps its ledger is down for good";
  }
  for (const NodeIndex keeper : job.keepers) {
    for (NodeIndex node = 0; node < history_.nodes.size() && is_usable(keeper); ++node) {
      const bool allowed =
          node == keeper || (scenario_.policy_of(node) != "none" && scenario_.policy_of(keeper) != "none");
      const bool in_reach = !world_.paths.is_cut(node, keeper) && !world_.paths.is_cut(keeper, node);
      if (allowed && in_reach && history_.nodes[node].slots > 0 && is_usable(node)) return "";
    }
  }
  return "no node within reach can run it";
}

bool Director::all_excused() const {
  return std::ranges::all_of(history_.jobs,
                             [this](const JobRecord& job) { return job.finished || !excuse_for(job).empty(); });
}

void Director::give_up() {
  finish();
  std::map<std::string, std::size_t> excuses;
  for (JobIndex job = 0; job < history_.jobs.size(); ++job) {
    if (history_.jobs[job].finished) continue;
    if (const std::string excuse = excuse_for(history_.jobs[job]); !excuse.empty()) {
      ++excuses[excuse];
    } else {
      referee_.blow(guarantee::progress,
                    sprint("job {} could be finished, but nothing has happened for {}", job, describe(patience_)));
    }
  }
  for (const auto& [excuse, jobs] : excuses) {
    history_.notes.push_back(sprint("{} did not end: {}", counted(jobs, "job"), excuse));
  }
}

void Director::finish() {
  over_ = true;
  on_over_();
}

void Director::note_what_never_came() {
  for (const Fault& fault : scenario_.faults) {
    if (history_.start + fault.at > history_.end)
      history_.notes.push_back(fault.source + ": the run ended before this fault");
  }
  if (had_to_wait_)
    history_.notes.emplace_back("some jobs had to wait for a node to come up before they could be submitted");
}

void Director::conclude() {
  history_.end = world_.agenda.now();
  note_what_never_came();
  world_.processors.count_work();
  for (Execution& execution : history_.executions) {
    execution.job_index = index_of(execution.job);
    history_.digest.add(execution.node).add(std::to_underlying(execution.job)).add(std::to_underlying(execution.task));
    history_.digest.add((execution.started - history_.start).count()).add((execution.ended - history_.start).count());
  }
  judge_suspicions(history_);
}

}  // namespace potluck::testbed
