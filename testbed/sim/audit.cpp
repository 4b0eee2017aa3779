#include "testbed/sim/audit.hpp"

#include <algorithm>

namespace potluck::sim {

std::string find_false_promise(Machine& from, const Transmit& order) {
  const auto ack = read_if<Ack>(order);
  if (!ack || ack->done.empty()) return "";
  const Disk::StoredJob none;
  const Disk::StoredJob& stored = from.disk().has_job(ack->job) ? from.disk().job(ack->job) : none;
  const Standing& standing = stored.summary.standing;
  if (standing.removed || standing.version.retried > ack->retried) return "";
  const bool all_stored =
      std::ranges::all_of(ack->done.tasks(), [&stored](Task task) { return stored.results.contains(task); });
  return all_stored ? "" : from.plan().name + " acknowledged a result that is not on its disk";
}

std::string_view output_on(Machine& machine, JobId job, const Result& result) {
  if (result.files.empty()) return "";
  const Content& content = result.files.back().content;
  const Disk::StoredFile* stored = content.stored ? machine.disk().find(job, content.hash) : nullptr;
  return stored != nullptr ? stored->head : content.bytes;
}

}  // namespace potluck::sim
