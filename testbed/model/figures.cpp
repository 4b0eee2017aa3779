#include "testbed/model/figures.hpp"

#include <algorithm>
#include <array>

#include "protocol/measures.hpp"
#include "testbed/model/suspicions.hpp"

namespace potluck::testbed {
namespace {

struct Sample {
  double value = 0;
  double weight = 1;
};

struct Served {  // A task that has a result.
  Duration response{};
  Duration run{};
  Duration work{};
  double weight = 0;
};

std::vector<Served> served_tasks(const History& history) {
  std::vector<Served> served;
  for (const JobRecord& job : history.jobs) {
    for (const TaskRecord& task : std::span(history.tasks).subspan(job.first_task, job.tasks)) {
      if (!task.accepted || !task.execution || !job.submitted) continue;
      const Execution& execution = history.executions[*task.execution];
      const Duration run = execution.ended - execution.started;
      served.push_back(
          {response_of(*task.accepted - *job.submitted, run), run, task.work, job.weight * to_seconds(run)});
    }
  }
  return served;
}

std::optional<double> ratio(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

class Reckoning {
 public:
  explicit Reckoning(const History& history) : history_(history) {
    for (const JobRecord& job : history.jobs) {
      if (job.submitted) from_ = std::min(from_, *job.submitted);
      if (job.finished) last_ = std::max(last_, *job.finished);
      complete_ = complete_ && job.finished;
    }
    if (from_ == Instant::max()) from_ = history.start;
    if (!complete_) last_ = history.end;
    for (const TaskRecord& task : history.tasks) total_work_ += to_seconds(task.work);
  }

  std::vector<Figure> all() && {
    add_counts();
    add_span();
    add_service();
    add_deadlines();
    add_work();
    add_traffic();
    add_failures();
    return std::move(figures_);
  }

 private:
  void add(std::string key, std::optional<double> value) { figures_.push_back({std::move(key), value}); }
  void count(std::string key, std::uint64_t value) {
    figures_.push_back({std::move(key), static_cast<double>(value), true});
  }

  static Spread spread_of(std::vector<Sample> samples) {
    std::ranges::stable_sort(samples, {}, &Sample::value);
    Series series;
    for (const Sample& sample : samples) series.add(sample.value, sample.weight, Series::Precision::exact);
    return series.spread();
  }

  void add_spread(std::string_view name, std::vector<Sample> samples) {
    const bool any = !samples.empty();
    for_each_figure(spread_of(std::move(samples)), name, [&](std::string key, double value) {
      add(std::move(key), any ? std::optional(value) : std::nullopt);
    });
  }

  // Visits each stretch of steady capacity from the first submission on. The last has no end.
  template <class Visit>
  void for_each_stretch(Visit visit) const {
    const std::vector<Capacity>& steps = history_.capacity;
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const Instant end = index + 1 < steps.size() ? steps[index + 1].at : Instant::max();
      if (end > from_) visit(steps[index], std::max(steps[index].at, from_), end);
    }
  }

  void add_counts() {
    const auto completed =
        std::ranges::count_if(history_.tasks, [](const TaskRecord& task) { return task.execution.has_value(); });
    count("nodes", history_.nodes.size());
    count("jobs", history_.jobs.size());
    count("tasks", history_.tasks.size());
    count("completed", completed);
    count("lost", history_.tasks.size() - completed);
    count("attempts", history_.executions.size());
  }

  void add_span() {
    std::optional<double> bound;
    double left = total_work_;
    double cycles = 0;
    double slot_time = 0;
    for_each_stretch([&](const Capacity& capacity, Instant begin, Instant end) {
      const double possible = capacity.speed * to_seconds(end - begin);
      if (!bound && capacity.speed > 0 && possible >= left) bound = to_seconds(begin - from_) + (left / capacity.speed);
      left -= possible;
      const double used = to_seconds(std::max<Duration>(std::min(end, last_) - begin, 0s));
      cycles += capacity.speed * used;
      slot_time += static_cast<double>(capacity.slots) * used;
    });
    const std::optional<double> makespan = complete_ ? std::optional(to_seconds(last_ - from_)) : std::nullopt;
    add("makespan_s", makespan);
    add("lower_bound_s", history_.jobs.empty() ? std::nullopt : bound);
    add("makespan_over_bound", makespan ? ratio(*makespan, bound.value_or(0)) : std::nullopt);
    add("duration_s", history_.seconds(history_.end));
    add("total_work_s", total_work_);
    add("tpcc_s", cycles);
    add("utilisation", ratio(busy_time(), slot_time));
  }

  // A sleeping node's slots are neither up nor busy.
  [[nodiscard]] double busy_time() const {
    double busy = 0;
    for (const Execution& execution : history_.executions) {
      const Instant end = std::min(execution.ended, last_);
      Duration awake = std::max<Duration>(end - execution.started, 0s);
      Instant counted_until = execution.started;
      for (const std::size_t outage : outages_[execution.node]) {
        const Trouble& trouble = history_.troubles[outage];
        const Instant until = std::min(trouble.end.value_or(end), end);
        awake -= std::max<Duration>(until - std::max(trouble.begin, counted_until), 0s);
        counted_until = std::max(counted_until, until);
      }
      busy += to_seconds(awake);
    }
    return busy;
  }

  void add_service() {
    const std::vector<Served> served = served_tasks(history_);
    const auto add_each = [&](std::string_view name, auto measure) {
      std::vector<Sample> samples;
      samples.reserve(served.size());
      for (const Served& task : served) samples.push_back({measure(task), task.weight});
      add_spread(name, std::move(samples));
    };
    add_each("response_s", [](const Served& task) { return to_seconds(task.response); });
    add_each("slowdown", [](const Served& task) { return response_over(task.response, task.run); });
    add_each("stretch", [](const Served& task) { return response_over(task.response, task.work); });
    std::vector<Sample> jobs;
    for (const JobRecord& job : history_.jobs) {
      if (job.submitted && job.finished) jobs.push_back({to_seconds(*job.finished - *job.submitted), job.weight});
    }
    add_spread("job_response_s", std::move(jobs));
  }

  // A job that never ended is as late as the run is long.
  void add_deadlines() {
    std::vector<Sample> tardiness;
    for (const JobRecord& job : history_.jobs) {
      if (!job.due) continue;
      const Duration over = job.finished.value_or(history_.end) - (history_.start + *job.due);
      tardiness.push_back({to_seconds(std::max<Duration>(over, 0s)), job.weight});
    }
    count("late_jobs", std::ranges::count_if(tardiness, [](const Sample& sample) { return sample.value > 0; }));
    add_spread("tardiness_s", std::move(tardiness));
  }

  void add_work() {
    std::array<double, 4> work{};
    const std::vector<Use> uses = uses_of(history_);
    for (std::size_t index = 0; index < uses.size(); ++index) {
      work.at(std::to_underlying(uses[index])) += to_seconds(history_.executions[index].work);
    }
    const auto [useful, churn, copies, open] = work;
    add("useful_work_s", useful);
    add("lost_to_churn_s", churn);
    add("lost_to_copies_s", copies);
    add("wasted_work", churn + copies == 0 ? 0 : ratio(churn + copies, useful));
    count("migrations", history_.tasks_migrated);
  }

  void add_traffic() {
    const Traffic& traffic = history_.traffic;
    count("messages", traffic.near.messages + traffic.far.messages);
    count("wide_area_messages", traffic.far.messages);
    count("bytes", traffic.near.bytes + traffic.far.bytes);
    count("wide_area_bytes", traffic.far.bytes);
    const double seconds = history_.seconds(history_.end);
    const auto nodes = static_cast<double>(history_.nodes.size());
    add("mean_node_bytes_per_s", ratio(static_cast<double>(traffic.near.bytes + traffic.far.bytes), seconds * nodes));
    add("max_node_bytes_per_s", ratio(static_cast<double>(std::ranges::max(traffic.sent_by)), seconds));
  }

  void add_failures() {
    std::vector<Sample> times;
    for (const Duration time : times_to_notice(history_)) times.push_back({to_seconds(time)});
    count("outages", departures_of(history_).size());
    count("failures_noticed", times.size());
    const bool any = !times.empty();
    const Spread spread = spread_of(std::move(times));
    add("mean_time_to_notice_s", any ? std::optional(spread.mean) : std::nullopt);
    add("max_time_to_notice_s", any ? std::optional(spread.max) : std::nullopt);
    count("false_alarms", std::ranges::count(history_.suspicions, true, &Suspicion::false_alarm));
  }

  const History& history_;
  std::vector<std::vector<std::size_t>> outages_ = outages_by_node(history_);
  Instant from_ = Instant::max();  // The first submission.
  Instant last_ = Instant::min();  // The end of the last job, or of the run.
  bool complete_ = !history_.jobs.empty();
  double total_work_ = 0;
  std::vector<Figure> figures_;
};

}  // namespace

std::vector<Figure> figures_of(const History& history) { return Reckoning(history).all(); }

std::optional<double> value_of(std::span<const Figure> figures, std::string_view key) {
  const auto found = std::ranges::find(figures, key, &Figure::key);
  if (found == figures.end()) throw std::logic_error("there is no figure " + std::string(key));
  return found->value;
}

std::vector<double> responses_of(const History& history) {
  std::vector<double> responses;
  for (const Served& task : served_tasks(history)) responses.push_back(to_seconds(task.response));
  std::ranges::sort(responses);
  return responses;
}

std::vector<Use> uses_of(const History& history) {
  const auto outages = outages_by_node(history);
  const auto use_of = [&](const Execution& execution) {
    if (execution.useful) return Use::useful;
    if (!execution.job_index || history.jobs[*execution.job_index].id != execution.job) return Use::lost_to_churn;
    const std::optional<Instant> accepted = history.task(*execution.job_index, execution.task).accepted;
    const bool went_down = std::ranges::any_of(outages[execution.node], [&](std::size_t outage) {
      const Trouble& trouble = history.troubles[outage];
      const bool mattered = accepted || trouble.departure != Departure::sleep;  // A sleeper keeps its results.
      return mattered && trouble.begin >= execution.started && trouble.begin <= accepted.value_or(history.end);
    });
    if (went_down || execution.ending == Execution::Ending::killed) return Use::lost_to_churn;
    return accepted ? Use::lost_to_copies : Use::open;
  };
  std::vector<Use> uses;
  uses.reserve(history.executions.size());
  for (const Execution& execution : history.executions) uses.push_back(use_of(execution));
  return uses;
}

}  // namespace potluck::testbed
