#include "testbed/torture/inspector.hpp"

#include <algorithm>

#include "protocol/text.hpp"
#include "protocol/units.hpp"
#include "testbed/sim/audit.hpp"

namespace potluck::torture {
namespace {

namespace guarantee = testbed::guarantee;
using sim::Execution;

bool came_to_its_end(const Execution& execution) {
  return execution.finished() || execution.ending == Execution::Ending::timed_out;
}

}  // namespace

void Inspector::blow(std::string_view guarantee, const std::string& what) {
  referee_.blow(guarantee, sprint("job {}: {}", to_string(id()), what));
}

const Inspector::Stored* Inspector::copy_on(NodeIndex node) const {
  const sim::Disk& disk = pool_[node].disk();
  return storm_.is_gone(node) || !disk.has_job(id()) ? nullptr : &disk.job(id());
}

const Inspector::Stored* Inspector::best_copy() const {
  const Stored* best = nullptr;
  const auto merit = [](const Stored* copy) {
    return std::tuple(copy->summary.standing.rank(), copy->summary.standing.version.revision, copy->summary.whole);
  };
  for (NodeIndex node = 0; node < pool_.size(); ++node) {
    const Stored* copy = copy_on(node);
    if (copy != nullptr && (best == nullptr || merit(copy) > merit(best))) best = copy;
  }
  return best;
}

// While it runs

void Inspector::on_acknowledged(bool pool_is_whole) {
  const sim::MachinePlan& origin = plan_.nodes[user_.plan().origin].machine;
  std::size_t copies = 0;
  bool others_could_keep = false;
  for (NodeIndex node = 0; node < pool_.size(); ++node) {
    const sim::MachinePlan& machine = plan_.nodes[node].machine;
    copies += pool_[node].disk().has_job(id()) ? 1 : 0;
    others_could_keep =
        others_could_keep || (node != user_.plan().origin && machine.listens && machine.policy != "none");
  }
  const bool two = pool_is_whole && others_could_keep && origin.keepers > 1 && origin.policy != "none";
  if (copies < (two ? 2 : 1)) blow(guarantee::survival, "it was acknowledged while on " + counted(copies, "disk"));
}

void Inspector::on_start(Task task, const sim::Behaviour& behaviour) {
  const std::vector<Execution>& executions = pool_.world().history.executions;
  const auto number = static_cast<std::uint32_t>(executions.size());
  if (behaviour.exit_code != 0) failing_.insert(number);
  if (behaviour.unstartable) return;
  std::vector<std::uint32_t>& earlier = starts_[task];
  const JobSpec& spec = user_.plan().spec;
  const auto failures = static_cast<std::uint32_t>(std::ranges::count_if(earlier, [&](std::uint32_t each) {
    return executions[each].ending == Execution::Ending::timed_out ||
           (executions[each].finished() && failing_.contains(each));
  }));
  const std::uint32_t asked = user_.retries_asked();
  if (spec.has_effects() && earlier.size() > asked + std::min(failures, spec.retries * (asked + 1))) {
    blow(guarantee::at_most_once,
         sprint("task {} has effects, and was started again unasked", std::to_underlying(task)));
  }
  earlier.push_back(number);
}

std::string Inspector::flaw_of(sim::Machine& machine, const Result& result) const {
  const std::vector<Execution>& executions = pool_.world().history.executions;
  if (result.started == WallTime{}) return result.succeeded() ? "is a success that nothing ran for" : "";
  const std::size_t number = parse_number(result.out.bytes).value_or(SIZE_MAX);
  if (number >= executions.size()) return "comes from no attempt that ran";
  const Execution& execution = executions[number];
  if (execution.job != id() || execution.task != result.task) return "is another task's";
  if (!came_to_its_end(execution)) return "comes from an attempt that did not finish";
  if (execution.attempt != result.attempt || pool_[execution.node].id() != result.node) return "names another attempt";
  if (result.succeeded() != (execution.finished() && !failing_.contains(number))) return "has the wrong outcome";
  const std::uint64_t bytes = user_.plan().output_bytes;
  const bool has_output =
      bytes == 0 || sim::output_on(machine, id(), result).starts_with(testbed::output_head(result.out.bytes, bytes));
  return has_output ? "" : "has an output file that is missing, or another attempt's";
}

void Inspector::on_result(sim::Machine& machine, const Result& result) {
  if (const std::string flaw = flaw_of(machine, result); !flaw.empty()) {
    blow(guarantee::one_result,
         sprint("on {}, the result of task {} {}", machine.plan().name, std::to_underlying(result.task), flaw));
  }
}

void Inspector::on_second_result(Task task) {
  const bool always_shared = std::ranges::count_if(plan_.nodes,
                                                   [](const NodePlan& node) {
                                                     return node.machine.listens && node.machine.policy != "none" &&
                                                            node.machine.keepers == limits::keepers;
                                                   }) == std::ssize(plan_.nodes) &&
                             plan_.nodes.size() > limits::keepers;
  if (storm_.was_gentle() && always_shared) {
    blow(guarantee::convergence, sprint("the result of task {} changed after its delivery, with no two leads at once",
                                        std::to_underlying(task)));
  }
}

// At the end

bool Inspector::can_end() const {
  const Stored* best = best_copy();
  if (best == nullptr) return false;
  const NodeIndex origin = user_.plan().origin;
  return !user_.plan().spec.has_effects() || !storm_.is_gone(origin) || best->summary.standing.removed;
}

std::string Inspector::unfinished_business() const {
  const Stored* best = best_copy();
  if (best == nullptr || !can_end()) return "";
  const Standing& standing = best->summary.standing;
  if (!standing.over) return sprint("it has {} of {} results", best->results.size(), user_.plan().spec.repeat);
  for (NodeIndex node = 0; node < pool_.size(); ++node) {
    const std::string& name = pool_[node].plan().name;
    const Stored* copy = copy_on(node);
    const bool keeps = node == user_.plan().origin || standing.seats(pool_[node].id());
    if (copy == nullptr) {
      // Others need not take a copy of what the origin has in full, nor an origin one that it never acknowledged.
      const bool owed = node == user_.plan().origin && !standing.removed && user_.acknowledged();
      if (owed && !storm_.is_gone(node)) return name + " submitted it, and does not have it";
    } else if (!copy->summary.closed) {
      return name + " has not done with it";
    } else if (standing.removed && (!copy->results.empty() || pool_[node].disk().has_files_of(id()))) {
      return name + " still has results or files, though it is removed";
    } else if (keeps &&
               (copy->summary.standing.rank() != standing.rank() || copy->results.size() != best->results.size() ||
                !copy->summary.editions.beyond(best->summary.editions).empty())) {
      return name + " has another ledger than the lead";
    }
  }
  return user_.is_content() ? "" : "its user still waits for an answer";
}

void Inspector::judge() {
  const Stored* best = best_copy();
  if (best == nullptr && user_.acknowledged() && !storm_.lost_a_disk()) blow(guarantee::survival, "no disk has it");
  if (best == nullptr || !can_end()) return;
  if (const std::string business = unfinished_business(); !business.empty()) {
    blow(best->summary.standing.over ? guarantee::convergence : guarantee::progress,
         business + ", long after the last fault");
    return;
  }
  const Standing& standing = best->summary.standing;
  if (standing.removed && !user_.asked_to(Action::Kind::remove)) blow(guarantee::survival, "it was removed unasked");
  if (!standing.removed && user_.last_confirmed() == Action::Kind::remove && !storm_.lost_a_disk()) {
    blow(guarantee::convergence, "its removal was confirmed, but it is there");
  }
  if (!standing.removed) judge_ending(*best);
}

void Inspector::judge_ending(const Stored& ledger) {
  const JobSpec& spec = user_.plan().spec;
  const JobStatus& status = ledger.summary.status;
  const Halt halt = ledger.summary.standing.halt;
  std::uint32_t failed = 0;
  for (const auto& [task, result] : ledger.results) {
    const auto delivered = user_.delivered().find(task);
    if (user_.acknowledged() && (delivered == user_.delivered().end() || delivered->second != result.out.bytes)) {
      blow(guarantee::one_result,
           sprint("its user was not given the ledger's result of task {}", std::to_underlying(task)));
    }
    failed += result.succeeded() ? 0 : 1;
    if (!result.succeeded()) judge_failure(result);
  }
  if (status.failed != failed || status.ended() != ledger.results.size() ||
      (halt == Halt::none && status.ended() != spec.repeat)) {
    blow(guarantee::one_result, sprint("it has ended with {} stored and {} counted",
                                       counted(ledger.results.size(), "result"), status.ended()));
  }
  if ((halt == Halt::cancelled && !user_.asked_to(Action::Kind::cancel)) ||
      (halt == Halt::too_many_failures && spec.max_fails == 0)) {
    blow(guarantee::no_blame, "it was stopped unasked");
  }
}

void Inspector::judge_failure(const Result& result) {
  const JobPlan& job = user_.plan();
  const std::string task = sprint("task {}", std::to_underlying(result.task));
  const std::vector<Execution>& executions = pool_.world().history.executions;
  if (result.ending == Ending::lost) {
    if (!job.spec.has_effects()) blow(guarantee::no_blame, task + " is lost, though it has no effects");
  } else if (result.started == WallTime{}) {
    if (job.poison != result.task) blow(guarantee::no_blame, task + " is blamed for the death of nodes");
  } else if (result.ending == Ending::ran && !job.spec.has_effects()) {
    const auto failures = std::ranges::count_if(executions, [&](const Execution& each) {
      return each.job == id() && each.task == result.task && came_to_its_end(each);
    });
    if (failures <= job.spec.retries) blow(guarantee::no_blame, task + " has failed without all its retries");
  }
}

}  // namespace potluck::torture
