#include "testbed/pages/pages.hpp"

#include <set>

#include "protocol/text.hpp"
#include "testbed/pages/charts.hpp"
#include "testbed/pages/contenders.hpp"

namespace potluck::testbed {
namespace {

void add_troubles(Page& page, const Comparison& comparison) {
  std::vector<std::string> violations;
  std::vector<std::string> notes;
  std::set<std::string_view> noted;
  for (const Heat& heat : heats_of(comparison)) {
    for (const Contender* contender : heat.contenders) {
      for (const Trial& trial : contender->trials) {
        const std::string run =
            sprint("{}, {}seed {}", contender->policy, heat.values.empty() ? "" : heat.values + ", ", trial.seed);
        for (const Violation& each : trial.violations)
          violations.push_back(sprint("{}: {}: {}", run, each.guarantee, each.what));
        for (const std::string& note : trial.notes) {
          if (noted.insert(note).second) notes.push_back(sprint("{} (first with {})", note, run));
        }
      }
    }
  }
  page.violations(violations);
  page.notes(notes);
  if (violations.empty()) page.paragraph("The guarantees held in every run.");
}

void add_responses(Page& page, const std::optional<Illustration>& chart) {
  page.heading("Response times");
  chart ? page.figure(*chart) : page.paragraph("No task has a result.");
}

}  // namespace

std::string run_page(const History& history, std::span<const Figure> figures, std::string_view command) {
  Page page(sprint("{} under {}", history.scenario, history.policy), command);
  std::vector<std::string> violations;
  violations.reserve(history.violations.size());
  for (const Violation& each : history.violations)
    violations.push_back(sprint("At {:.3f} s, {}: {}", history.seconds(each.at), each.guarantee, each.what));
  page.violations(violations);
  page.notes(history.notes);
  page.heading("Summary");
  page.pairs(summary_of(history, figures), "summary");
  page.heading("Timeline");
  page.figure(timeline_chart(history));
  page.heading("Load");
  page.figure(load_chart(history));
  if (!history.tasks.empty()) add_responses(page, response_chart(history, figures));
  page.heading("All measures");
  Table rows;
  for (const Figure& figure : figures) rows.push_back({figure.key, in_words(figure.key, figure.value)});
  page.pairs(rows, "measures");
  return std::move(page).html();
}

std::string comparison_page(const Comparison& comparison, std::string_view command) {
  Page page(sprint("Comparison on {}", comparison.scenario), command);
  add_troubles(page, comparison);
  page.heading("Results");
  page.paragraph(seeds_of(comparison) == 1
                     ? "From one seed."
                     : sprint("Means of {} seeds, ± half the width of the 95% confidence interval by Student's t.",
                              seeds_of(comparison)));
  page.table(table_of(comparison), comparison.varied.size() + 1);
  std::vector<Illustration> charts = sweep_charts(comparison);
  if (auto chart = side_by_side_chart(comparison)) charts.push_back(std::move(*chart));
  if (!charts.empty()) page.heading("Measures");
  for (const Illustration& chart : charts) page.figure(chart);
  add_responses(page, response_chart(comparison));
  return std::move(page).html();
}

}  // namespace potluck::testbed
