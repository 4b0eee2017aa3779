#include "testbed/model/script.hpp"

#include <cmath>
#include <numeric>
#include <span>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck::testbed {
namespace {

constexpr double least_speed = 1e-6;
constexpr double most_file_bytes = 1e12;
constexpr Duration shortest_period = 1ms;

std::uint64_t draw_whole(const Distribution& distribution, double least, double most, Random& random) {
  return static_cast<std::uint64_t>(std::round(std::clamp(distribution.draw(random), least, most)));
}

class JobDrawer {
 public:
  JobDrawer(History& history, const Workload& workload, std::size_t index)
      : history_(history), workload_(workload), index_(index) {}

  void operator()(const JobStream& stream) {
    Random gaps = stream_of("gaps");
    Random sizes = stream_of("tasks");
    Random work = stream_of("work");
    Random inputs = stream_of("inputs");
    Random outputs = stream_of("outputs");
    double seconds = 0;
    for (std::uint32_t count = 0; count < stream.jobs; ++count) {
      seconds += stream.gap.draw(gaps);
      JobRecord& job = add_job(duration_of(seconds), draw_whole(stream.tasks, 1, most_tasks + 1.0, sizes));
      job.input_bytes = draw_whole(stream.input, 0, most_file_bytes, inputs);
      job.output_bytes = draw_whole(stream.output, 0, most_file_bytes, outputs);
      for (std::uint32_t task = 0; task < job.tasks; ++task)
        history_.tasks.push_back({stream.work.draw_duration(work)});
    }
  }

  // A job of several CPUs becomes as many tasks, which need not run at the same time.
  void operator()(const Workload::Log& log) {
    for (const JobLog::Entry& entry : std::span(log.log->usable).first(log.jobs)) {
      add_job(duration_of(to_seconds(entry.submitted) * log.time_scale / log.load), entry.cpus);
      history_.tasks.insert(history_.tasks.end(), entry.cpus, {duration_of(to_seconds(entry.run) * log.time_scale)});
    }
  }

  // Each step is a job of one task.
  void operator()(const Workload::Flow& flow) {
    const Workflow& workflow = *flow.workflow;
    const std::size_t first = history_.jobs.size();
    const auto bytes_of = [&](const std::vector<std::uint32_t>& files) {
      std::uint64_t bytes = 0;
      for (const std::uint32_t file : files) bytes += workflow.files[file].bytes;
      return flow.data ? bytes : 0;
    };
    for (const Workflow::Step& step : workflow.steps) {
      JobRecord& job = add_job(0s, 1);
      job.name = step.name;
      job.pick = history_.jobs[first].pick;
      job.due = history_.jobs[first].due;
      job.parents = static_cast<std::uint32_t>(step.parents.size());
      job.input_bytes = bytes_of(step.inputs);
      job.output_bytes = bytes_of(step.outputs);
      history_.tasks.push_back({duration_of(to_seconds(step.work) * flow.time_scale)});
    }
    for (std::size_t step = 0; step < workflow.steps.size(); ++step) {
      for (const std::uint32_t parent : workflow.steps[step].parents) {
        history_.jobs[first + parent].children.push_back(static_cast<JobIndex>(first + step));
      }
    }
  }

 private:
  [[nodiscard]] Random stream_of(std::string_view purpose) const { return stream_for(history_.seed, purpose, index_); }

  JobRecord& add_job(Duration after, std::uint64_t tasks) {
    if (history_.jobs.size() == most_jobs || history_.tasks.size() + tasks > most_tasks) {
      throw Unplayable(sprint("a run can hold {} jobs and {} tasks; ask for fewer", most_jobs, most_tasks));
    }
    JobRecord job{.workload = index_,
                  .at = workload_.at + after,
                  .weight = workload_.weight,
                  .pick = picks_.next(),
                  .first_task = history_.tasks.size(),
                  .tasks = static_cast<std::uint32_t>(tasks)};
    if (workload_.deadline) job.due = job.at + workload_.deadline->draw_duration(deadlines_);
    if (workload_.checkpoints) {
      job.saves_every = workload_.checkpoints->every;
      job.checkpoint_bytes = draw_whole(workload_.checkpoints->size, 0, most_file_bytes, checkpoints_);
    }
    return history_.jobs.emplace_back(std::move(job));
  }

  History& history_;
  const Workload& workload_;
  std::size_t index_;
  Random picks_ = stream_of("picks");
  Random deadlines_ = stream_of("deadlines");
  Random checkpoints_ = stream_of("checkpoints");
};

// A node's draws go by its name, so that they stay the same when another group grows.
Random stream_of_node(const Scenario& scenario, std::uint64_t seed, std::string_view purpose, NodeIndex node) {
  return stream_for(seed, purpose, Digest().add(scenario.nodes[node].name).value());
}

// No two nodes of a group share a host while there are enough.
std::size_t draw_host(const Scenario& scenario, std::uint64_t seed, NodeIndex node, std::size_t hosts) {
  const auto first = std::ranges::lower_bound(scenario.nodes, scenario.nodes[node].group, {}, &Seat::group);
  const std::size_t place = (node - static_cast<std::size_t>(first - scenario.nodes.begin())) % hosts;
  std::vector<std::uint32_t> order(hosts);
  std::iota(order.begin(), order.end(), 0);
  stream_for(seed, "hosts " + scenario.group_of(node).name).keep_sample(order, place + 1);
  return order.back();
}

}  // namespace

History draw_history(const Scenario& scenario, std::uint64_t seed) {
  History history{
      .scenario = scenario.name, .policy = scenario.policies_in_words(), .seed = seed, .notes = scenario.notes};
  for (NodeIndex node = 0; node < scenario.nodes.size(); ++node) {
    const NodeGroup& group = scenario.group_of(node);
    Random slots = stream_of_node(scenario, seed, "slots", node);
    Random speed = stream_of_node(scenario, seed, "speed", node);
    history.nodes.push_back({scenario.nodes[node].name, scenario.clusters[scenario.nodes[node].cluster],
                             static_cast<std::uint32_t>(draw_whole(group.slots, 0, limits::slots, slots)),
                             std::max(group.speed.draw(speed), least_speed)});
  }
  for (std::size_t index = 0; index < scenario.workloads.size(); ++index) {
    std::visit(JobDrawer(history, scenario.workloads[index], index), scenario.workloads[index].jobs);
  }
  return history;
}

std::vector<NodeIndex> draw_victims(const Scenario& scenario, std::uint64_t seed, std::size_t fault) {
  std::vector<NodeIndex> victims = scenario.faults[fault].among;
  stream_for(seed, "victims", fault).keep_sample(victims, scenario.faults[fault].count);
  std::ranges::sort(victims);
  return victims;
}

Comings::Comings(const Scenario& scenario, std::uint64_t seed, NodeIndex node)
    : churn_(scenario.group_of(node).churn.value()),  // NOLINT(bugprone-unchecked-optional-access): it throws.
      random_(stream_of_node(scenario, seed, "churn", node)) {
  if (churn_.trace) {
    host_ = &churn_.trace->hosts[draw_host(scenario, seed, node, churn_.trace->hosts.size())];
    follow_trace(0s);
    return;
  }
  up_ = draw_fraction(random_) * (churn_.up.mean() + churn_.down.mean()) < churn_.up.mean();
  next_ = duration_of((up_ ? churn_.up : churn_.down).draw_remainder(random_));
}

void Comings::advance() {
  const Duration now = next_.value_or(0s);
  if (host_ != nullptr) {
    follow_trace(now);
    return;
  }
  up_ = !up_;
  next_ = now + std::max((up_ ? churn_.up : churn_.down).draw_duration(random_), shortest_period);
}

// At its end, a trace begins again.
void Comings::follow_trace(Duration now) {
  const std::vector<Availability::Interval>& up = host_->up;
  const Duration length = churn_.trace->length;
  const Duration position = (churn_.from + now) % length;
  const auto interval = std::ranges::upper_bound(up, position, {}, &Availability::Interval::end);
  up_ = interval != up.end() && interval->begin <= position;
  if (up.empty()) return;
  const Duration change = interval == up.end() ? length + up.front().begin : up_ ? interval->end : interval->begin;
  next_ = now + (change - position);
}

}  // namespace potluck::testbed
