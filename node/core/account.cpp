#include "node/core/account.hpp"

#include <algorithm>

#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr std::size_t notes_shown = 20;

std::string obstacle_to(const Lead& lead, const JobSpec& spec, Office& office) {
  if (spec.has_effects() && spec.origin != office.self()) {
    return sprint("its tasks use the network, so they start only while {} is up", office.view.name_of(spec.origin));
  }
  if (const std::string failure = office.files.write_failure(spec.id, office.now() - longest_fetching_pause);
      !failure.empty()) {
    return sprint("{} cannot keep the job's files: {}", office.view.name_of(office.self()), printable(failure));
  }
  for (const auto& [node, holder] : lead.claims().holders()) {
    if (!holder.fault.empty()) return sprint("{}: {}", office.view.name_of(node), printable(holder.fault));
  }
  const auto able = [&spec](const Peer& peer) { return can_run(*peer.member, spec); };
  if (can_run(*office.context.identity.member(), spec) || std::ranges::any_of(office.view.peers(), able)) return "";
  std::vector<std::string> needs{"slots for it"};
  for (const Label& label : spec.required) needs.push_back(printable(label.key + "=" + label.value));
  return "no node that is up has " + join(needs, " and ") +
         (spec.network ? ", and was started with --allow-network" : "");
}

}  // namespace

JobStatus status_of(const Custody& custody, Office& office) {
  JobStatus status = custody.ledger().status();
  const Lead* lead = custody.lead();
  if (status.over()) return status;
  if (lead == nullptr) {
    status.obstacle = "its keepers are looking for one to lead it";
    return status;
  }
  status.running = lead->claims().running().size();
  if (status.running > 0) status.state = JobState::running;
  if (status.running == 0) status.obstacle = obstacle_to(*lead, custody.ledger().job()->spec, office);
  return status;
}

Explanation explain(const Custody& custody, Task task, Office& office) {
  const Ledger& ledger = custody.ledger();
  const TaskSet tasks = task == Task{} ? ledger.every_task() : TaskSet(task) & ledger.every_task();
  Explanation explanation{status_of(custody, office), ledger.standing().halt};
  for_each_among(ledger.notes(), tasks, [&explanation](auto entry) {
    if (explanation.notes.size() == notes_shown || (entry->second.setbacks.empty() && !entry->second.checkpoint))
      return;
    if (auto& checkpoint = explanation.notes.emplace_back(entry->second).checkpoint) checkpoint->content.bytes.clear();
  });
  const Lead* lead = custody.lead();
  if (lead == nullptr) return explanation;
  for (const auto& [node, holder] : lead->claims().holders()) {
    Whereabouts share{
        .node_name = holder.member->profile.name,
        .held = ((holder.claimed & tasks) - ledger.done()).size(),
        .trouble = lead->is_barred(node) ? "the job's tasks fail there, so they are tried elsewhere" : holder.fault};
    for (const Run& run : holder.runs) {
      if (!run.begun || !tasks.contains(run.tasks.lowest())) continue;
      ++share.running;
      share.longest = std::max(share.longest, holder.age_of(run, office.now()));
    }
    if (share.held > 0) explanation.holders.push_back(std::move(share));
  }
  return explanation;
}

}  // namespace potluck
