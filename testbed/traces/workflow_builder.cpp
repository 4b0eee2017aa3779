#include "testbed/traces/workflow_builder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace potluck::testbed {
namespace {

// Of each file and of all together. It leaves room to add up sizes, and no real workflow comes near it.
constexpr std::uint64_t most_workflow_bytes = std::uint64_t{1} << 60;

void sort_without_repeats(std::vector<std::uint32_t>& places) {
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
}

}  // namespace

std::vector<std::uint32_t> parents_first(const Workflow& workflow) {
  std::vector<std::vector<std::uint32_t>> children(workflow.steps.size());
  std::vector<std::size_t> awaited;
  std::vector<std::uint32_t> order;
  for (std::uint32_t step = 0; step < workflow.steps.size(); ++step) {
    for (const std::uint32_t parent : workflow.steps[step].parents) children[parent].push_back(step);
    awaited.push_back(workflow.steps[step].parents.size());
    if (awaited.back() == 0) order.push_back(step);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const std::uint32_t child : children[order[done]]) {
      if (--awaited[child] == 0) order.push_back(child);
    }
  }
  return order;
}

std::uint32_t WorkflowBuilder::add_step(const std::string& name, const Spot& spot) {
  const auto step = static_cast<std::uint32_t>(workflow_.steps.size());
  if (name.empty()) spot.fail("task number {} has no id", step + 1);
  if (!steps_.try_emplace(name, step).second) spot.fail("task {} is defined twice", cited(name));
  workflow_.steps.push_back({.name = name});
  notes_.push_back({spot});
  return step;
}

void WorkflowBuilder::add_alias(std::uint32_t step, const std::string& alias) {
  if (!alias.empty()) aliases_.emplace(alias, step);
}

std::uint32_t WorkflowBuilder::find_step(std::string_view name, std::string_view role, std::string_view of,
                                         const Spot& spot) const {
  if (const auto found = steps_.find(name); found != steps_.end()) return found->second;
  const auto [first, last] = aliases_.equal_range(name);
  if (first != last && std::next(first) == last) return first->second;
  spot.fail("{}, named as {} {}, is {}", cited(name), role, cited(of), first == last ? "not a task" : "several tasks");
}

void WorkflowBuilder::set_work(std::uint32_t step, double seconds) {
  Workflow::Step& timed = workflow_.steps[step];
  const Spot& spot = notes_[step].spot;
  if (std::exchange(notes_[step].timed, true)) spot.fail("task {} has two run times", cited(timed.name));
  // Generators that draw from a normal distribution write negative times and sizes now and then.
  seconds = std::max(seconds, 0.0);
  if (seconds > to_seconds(longest_trace_time - total_work_)) {
    spot.fail("task {} brings the run times to over 100 years; check their unit", cited(timed.name));
  }
  timed.work = spot.duration(seconds, 1s, "a run time");
  total_work_ += timed.work;
}

void WorkflowBuilder::use_file(std::uint32_t step, Use use, const std::string& name, std::optional<double> bytes) {
  Workflow::Step& user = workflow_.steps[step];
  if (name.empty()) notes_[step].spot.fail("task {} uses a file that has no name", cited(user.name));
  const auto [found, is_new] = files_.try_emplace(name, static_cast<std::uint32_t>(files_.size()));
  const std::uint32_t file = found->second;
  if (is_new) {
    workflow_.files.push_back({.name = name});
    size_sources_.push_back(SizeSource::none);
  }
  (use == Use::input ? user.inputs : user.outputs).push_back(file);
  const SizeSource source = use == Use::input ? SizeSource::reader : SizeSource::writer;
  if (!bytes || source <= size_sources_[file]) return;
  size_sources_[file] = source;
  workflow_.files[file].bytes = std::llround(std::clamp(*bytes, 0.0, static_cast<double>(most_workflow_bytes)));
}

void WorkflowBuilder::refuse_cycles() const {
  std::vector<bool> ordered(workflow_.steps.size());
  for (const std::uint32_t step : parents_first(workflow_)) ordered[step] = true;
  std::size_t step = std::find(ordered.begin(), ordered.end(), false) - ordered.begin();
  if (step == ordered.size()) return;
  // That step may only come after a cycle. Going up from it must lead round one.
  for (std::vector<bool> seen(ordered.size()); !seen[step];) {
    seen[step] = true;
    step = *std::ranges::find_if(workflow_.steps[step].parents, [&](std::uint32_t each) { return !ordered[each]; });
  }
  notes_[step].spot.fail("task {} depends on itself through a cycle", cited(workflow_.steps[step].name));
}

Workflow WorkflowBuilder::finish(std::string name, const Spot& whole) && {
  if (workflow_.steps.empty()) whole.fail("holds no tasks");
  for (Workflow::Step& step : workflow_.steps) {
    for (auto* places : {&step.parents, &step.inputs, &step.outputs}) sort_without_repeats(*places);
  }
  refuse_cycles();
  if (std::ranges::none_of(notes_, &StepNotes::timed)) {
    whole.fail("gives no task a run time; use the record of an execution, or a generator's output");
  }
  std::uint64_t bytes = 0;
  for (const Workflow::DataFile& file : workflow_.files) {
    bytes += file.bytes;
    if (bytes >= most_workflow_bytes) whole.fail("file {} brings the data to an exbibyte or more", cited(file.name));
  }
  workflow_.name = std::move(name);
  return std::move(workflow_);
}

}  // namespace potluck::testbed
