#include "testbed/model/processors.hpp"

#include <algorithm>

namespace potluck::testbed {

using Ending = Execution::Ending;

Processors::Processor& Processors::of(NodeIndex node) {
  if (node >= processors_.size()) processors_.resize(node + 1);
  return processors_[node];
}

std::uint32_t Processors::start(Execution execution, Duration work, std::function<void()> on_finished) {
  const auto number = static_cast<std::uint32_t>(executions_.size());
  execution.started = execution.ended = agenda_.now();
  executions_.push_back(execution);
  Processor& processor = of(execution.node);
  schedule(processor.runs.emplace_back(Run{number, work, {}, std::move(on_finished)}), processor.speed);
  return number;
}

void Processors::schedule(Run& run, double speed) {
  run.due = Instant::max();
  if (speed == 0) return;
  run.due = agenda_.now() + duration_of(to_seconds(run.work - executions_[run.number].work) / speed);
  agenda_.at(run.due, [this, number = run.number] { end(number, Ending::finished); });
}

void Processors::kill_all(NodeIndex node) {
  while (!of(node).runs.empty()) end(of(node).runs.back().number, Ending::killed);
}

void Processors::end(std::uint32_t number, Ending ending) {
  Execution& execution = executions_[number];
  Processor& processor = of(execution.node);
  const auto run = std::ranges::find(processor.runs, number, &Run::number);
  if (run == processor.runs.end() || (ending == Ending::finished && run->due > agenda_.now())) return;
  count_work(processor);
  const Run ended = std::move(*run);
  processor.runs.erase(run);
  execution.ending = ending;
  if (ending != Ending::finished) return;
  execution.work = ended.work;
  ended.on_finished();
}

void Processors::set_speed(NodeIndex node, double speed) {
  Processor& processor = of(node);
  if (speed == processor.speed) return;
  count_work(processor);
  processor.speed = speed;
  for (Run& run : processor.runs) schedule(run, speed);
}

void Processors::count_work(const Processor& processor) {
  for (const Run& run : processor.runs) {
    Execution& execution = executions_[run.number];
    const Duration elapsed = agenda_.now() - std::exchange(execution.ended, agenda_.now());
    execution.work = std::min(run.work, execution.work + duration_of(to_seconds(elapsed) * processor.speed));
  }
}

void Processors::count_work() {
  for (const Processor& processor : processors_) count_work(processor);
}

bool Processors::any_advancing() const {
  return std::ranges::any_of(processors_, [](const Processor& each) { return each.speed > 0 && !each.runs.empty(); });
}

}  // namespace potluck::testbed
