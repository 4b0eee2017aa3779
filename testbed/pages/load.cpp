#include "protocol/text.hpp"
#include "testbed/pages/activity.hpp"
#include "testbed/pages/charts.hpp"

namespace potluck::testbed {
namespace {

std::vector<double> slots_up(const History& history, Columns columns) {
  const std::vector<Capacity>& steps = history.capacity;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    columns.add(period_of(history, steps[index].at, index + 1 < steps.size() ? steps[index + 1].at : history.end),
                static_cast<double>(steps[index].slots));
  }
  return columns.levels();
}

std::vector<double> slots_busy(const History& history, Columns columns) {
  const Downtime downtime(history);
  for (const Execution& execution : history.executions)
    downtime.for_each_awake(execution, [&columns](Period period) { columns.add(period); });
  return columns.levels();
}

// A task waits while no attempt at it is under way and another is needed. A result that has yet to reach its
// ledger is not waiting.
std::vector<double> tasks_waiting(const History& history, Columns columns) {
  std::vector<Instant> idle_from(history.tasks.size(), Instant::max());
  std::vector<bool> ran_to_end(history.tasks.size());
  for (const JobRecord& job : history.jobs)
    std::ranges::fill(std::span(idle_from).subspan(job.first_task, job.tasks), job.submitted.value_or(Instant::max()));
  for (const Execution& execution : history.executions) {
    if (!execution.job_index) continue;
    const std::size_t task = &history.task(*execution.job_index, execution.task) - history.tasks.data();
    ran_to_end[task] = execution.finished() || (ran_to_end[task] && execution.started < idle_from[task]);
    Instant& from = idle_from[task];
    if (from < execution.started) columns.add(period_of(history, from, execution.started));
    const bool for_good = execution.useful || execution.ending == Execution::Ending::running;
    from = for_good ? Instant::max() : std::max(from, execution.ended);
  }
  for (std::size_t task = 0; task < idle_from.size(); ++task) {
    if (!ran_to_end[task] && idle_from[task] < history.end)
      columns.add(period_of(history, idle_from[task], history.tasks[task].accepted));
  }
  return columns.levels();
}

std::vector<double> tasks_submitted(const History& history, Columns columns) {
  for (const JobRecord& job : history.jobs) {
    if (job.submitted) columns.add_at(history.seconds(*job.submitted), job.tasks);
  }
  return columns.running_totals();
}

std::vector<double> tasks_done(const History& history, Columns columns) {
  for (const TaskRecord& task : history.tasks) {
    if (task.accepted) columns.add_at(history.seconds(*task.accepted));
  }
  return columns.running_totals();
}

struct LoadPanel {
  std::string title;
  std::string area_name;
  std::string colour;
  std::vector<double> area;
  std::string line_name;
  Pen pen;
  std::vector<double> line;
};

}  // namespace

Illustration load_chart(const History& history) {
  const double seconds = history.seconds(history.end);
  const Columns empty(seconds);
  std::vector<LoadPanel> panels{
      {"Slots", "slots busy", "#6fb1e0", slots_busy(history, empty), "slots up", {}, slots_up(history, empty)}};
  if (!history.tasks.empty()) {
    panels.push_back({"Tasks waiting", "tasks waiting", "#e69f00", tasks_waiting(history, empty)});
    panels.push_back({"Tasks so far",
                      "tasks done",
                      "#5cbfa2",
                      tasks_done(history, empty),
                      "tasks submitted",
                      {.dash = "6 3"},
                      tasks_submitted(history, empty)});
  }
  std::vector<LegendEntry> entries;
  for (const LoadPanel& panel : panels) {
    entries.push_back({panel.area_name, {}, panel.colour});
    if (!panel.line.empty()) entries.push_back({panel.line_name, panel.pen});
  }
  Drawing drawing;
  Box box = panel_box(0, 1, drawing.legend(entries), 125);
  for (const LoadPanel& panel : panels) {
    const double most = std::max(std::ranges::max(panel.area), panel.line.empty() ? 0 : std::ranges::max(panel.line));
    const Plot plot{box, time_axis(seconds), linear_axis({panel.title, "", true}, 0, most)};
    drawing.x_axis(plot, &panel == &panels.back());
    drawing.y_axis(plot);
    drawing.begin_group("levels");
    drawing.area(area_under(plot, panel.area), panel.colour);
    if (!panel.line.empty()) drawing.line(steps_of(plot, panel.line), panel.pen, panel.line_name);
    drawing.end_group();
    if (&panel != &panels.back()) box.top += box.height + 22;
  }
  return {
      drawing.svg(box.bottom() + axis_depth, "load"),
      sprint("Busy slots against the slots of the nodes that were up{}, as means over each {}.{}",
             history.tasks.empty() ? "" : ", and the tasks that waited for an attempt to start", empty.width_in_words(),
             history.tasks.empty() ? "" : " At the bottom are the tasks submitted and done so far.")};
}

}  // namespace potluck::testbed
