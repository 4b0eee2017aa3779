#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "testbed/report/data.hpp"
#include "testbed/report/words.hpp"

namespace potluck::testbed {
namespace {

using Json = nlohmann::ordered_json;

std::string line_of(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"; }

Json json_of(std::optional<double> number) { return number ? Json(*number) : Json(); }

void add_figures(Json& object, std::span<const Figure> figures) {
  for (const Figure& figure : figures) {
    object[figure.key] =
        figure.whole ? Json(static_cast<std::uint64_t>(figure.value.value_or(0))) : json_of(figure.value);
  }
}

// An event is only a time and a place in one of the history's lists until its turn comes.
class Chronicle {
 public:
  explicit Chronicle(const History& history) : history_(history) {}

  void write(const std::function<void(std::string_view)>& out) {
    add(history_.nodes, "node", &Chronicle::node, [this](const NodeRecord&) { return history_.start; });
    add(history_.troubles, "fault", &Chronicle::trouble, &Trouble::begin);
    add(history_.jobs, "submit", &Chronicle::submission, &JobRecord::submitted);
    add(history_.migrations, "migrate", &Chronicle::migration, &Migration::at);
    add(history_.executions, "start", &Chronicle::execution, &Execution::started);
    add(history_.executions, "end", &Chronicle::ending, &Execution::ended);
    add(history_.tasks, "result", &Chronicle::result, &TaskRecord::accepted);
    add(history_.jobs, "finish", &Chronicle::finish, &JobRecord::finished);
    add(history_.suspicions, "suspect", &Chronicle::suspicion, &Suspicion::at);
    add(history_.troubles, "recover", &Chronicle::trouble, &Trouble::end);
    add(history_.violations, "violation", &Chronicle::violation, &Violation::at);
    std::ranges::stable_sort(entries_, {}, &Entry::at);
    for (const Entry& entry : entries_) {
      const auto& [name, describe] = kinds_[entry.kind];
      Json event{{"t", history_.seconds(entry.at)}, {"event", name}};
      (this->*describe)(entry.index, event);
      out(line_of(event));
    }
  }

 private:
  using Describe = void (Chronicle::*)(std::size_t, Json&) const;

  struct Entry {
    Instant at;
    std::uint32_t kind;
    std::uint32_t index;
  };

  template <class Item, class TimeOf>
  void add(const std::vector<Item>& items, std::string_view name, Describe describe, TimeOf time_of) {
    for (std::uint32_t index = 0; index < items.size(); ++index) {
      if (const std::optional<Instant> at = std::invoke(time_of, items[index])) {
        entries_.push_back({std::max(*at, history_.start), static_cast<std::uint32_t>(kinds_.size()), index});
      }
    }
    kinds_.emplace_back(name, describe);
  }

  [[nodiscard]] const std::string& name(NodeIndex index) const { return history_.nodes[index].name; }

  void node(std::size_t index, Json& event) const {
    const NodeRecord& record = history_.nodes[index];
    event.update(
        {{"node", record.name}, {"cluster", record.cluster}, {"slots", record.slots}, {"speed", record.speed}});
  }

  void trouble(std::size_t index, Json& event) const {
    event.update({{"node", name(history_.troubles[index].node)}, {"kind", history_.troubles[index].kind}});
  }

  void submission(std::size_t index, Json& event) const {
    const JobRecord& job = history_.jobs[index];
    event.update({{"job", index},
                  {"workload", job.workload},
                  {"node", job.id ? Json(name(job.origin)) : Json()},
                  {"tasks", job.tasks}});
    if (!job.name.empty()) event["name"] = job.name;
    if (job.due) event["due"] = to_seconds(*job.due);
  }

  void migration(std::size_t index, Json& event) const {
    const Migration& move = history_.migrations[index];
    event.update({{"job", move.job}, {"from", name(move.from)}, {"to", name(move.to)}, {"tasks", move.tasks}});
  }

  void execution(std::size_t index, Json& event) const {
    const Execution& run = history_.executions[index];
    event["execution"] = index;
    event["node"] = name(run.node);
    event["job"] = run.job_index.value_or(0);
    event["task"] = std::to_underlying(run.task);
    event["attempt"] = std::to_underlying(run.attempt);
  }

  void ending(std::size_t index, Json& event) const {
    constexpr std::array<std::string_view, 6> endings{"running", "finished", "stopped", "killed", "saved", "timed_out"};
    constexpr std::array<std::string_view, 4> uses{"useful", "lost_to_churn", "lost_to_copies", "open"};
    execution(index, event);
    event["how"] = endings.at(std::to_underlying(history_.executions[index].ending));
    event["work_s"] = to_seconds(history_.executions[index].work);
    event["use"] = uses.at(std::to_underlying(uses_[index]));
  }

  void result(std::size_t index, Json& event) const {
    const auto job = std::ranges::upper_bound(history_.jobs, index, {}, &JobRecord::first_task) - 1;
    const std::optional<std::size_t> source = history_.tasks[index].execution;
    event["job"] = job - history_.jobs.begin();
    event["task"] = index - job->first_task + 1;
    event["execution"] = source ? Json(*source) : Json();
  }

  void finish(std::size_t index, Json& event) const { event["job"] = index; }

  void suspicion(std::size_t index, Json& event) const {
    const Suspicion& record = history_.suspicions[index];
    event.update({{"node", name(record.by)},
                  {"peer", name(record.of)},
                  {"reason", record.reason},
                  {"false_alarm", record.false_alarm}});
  }

  void violation(std::size_t index, Json& event) const {
    event.update({{"guarantee", history_.violations[index].guarantee}, {"what", history_.violations[index].what}});
  }

  const History& history_;
  std::vector<Use> uses_ = uses_of(history_);
  std::vector<std::pair<std::string_view, Describe>> kinds_;
  std::vector<Entry> entries_;
};

}  // namespace

std::string to_json(const History& history, std::span<const Figure> figures) {
  Json object{
      {"scenario", history.scenario}, {"policy", history.policy}, {"seed", history.seed}, {"real", history.real}};
  add_figures(object, figures);
  object["events"] = history.real ? Json() : Json(history.events);
  Json& violations = object["violations"] = Json::array();
  for (const Violation& each : history.violations) {
    violations.push_back({{"t", history.seconds(each.at)}, {"guarantee", each.guarantee}, {"what", each.what}});
  }
  object["notes"] = history.notes;
  object["digest"] = digest_in_words(history.digest.value());
  return line_of(object);
}

std::string to_json(const Comparison& comparison) {
  Json array = Json::array();
  for (const Contender& contender : comparison.contenders) {
    Json object{{"policy", contender.policy}, {"varied", Json::object()}, {"seeds", contender.trials.size()}};
    for (std::size_t key = 0; key < comparison.varied.size(); ++key)
      object["varied"][comparison.varied[key]] = contender.values[key];
    std::size_t violations = 0;
    for (const Trial& trial : contender.trials) violations += trial.violations.size();
    object["violations"] = violations;
    for (const Figure& figure : contender.trials.front().figures) {
      const std::optional<Estimate> estimate = contender.estimate(figure.key);
      object[figure.key] = estimate ? Json{{"mean", estimate->mean}, {"margin", json_of(estimate->margin)}} : Json();
    }
    array.push_back(std::move(object));
  }
  return line_of(array);
}

std::string replay_command(std::uint64_t seed) {
  return "potluck-testbed torture --seeds 1 --from " + std::to_string(seed) + " --story";
}

std::string to_json(const TortureSummary& summary) {
  Json object{{"seeds", summary.seeds}, {"from", summary.first_seed}, {"violations", Json::array()}};
  for (const auto& [seed, violation] : summary.failures) {
    object["violations"].push_back({{"seed", seed},
                                    {"guarantee", violation.guarantee},
                                    {"what", violation.what},
                                    {"replay", replay_command(seed)}});
  }
  for (const auto& [path, seeds] : summary.paths) object["paths"][std::string(path)] = seeds;
  return line_of(object);
}

std::string to_json(const Trace& trace) {
  Json object{{"format", trace.format}};
  for (const TraceFact& fact : facts_about(trace)) {
    object[fact.key] = std::visit([](auto number) { return Json(number); }, fact.value);
  }
  return line_of(object);
}

void write_events(const History& history, const std::function<void(std::string_view)>& write) {
  Chronicle(history).write(write);
}

}  // namespace potluck::testbed
