#include "testbed/sim/audit.hpp"

#include <algorithm>

namespace potluck::sim {

namespace {

const Disk::StoredJob& stored_on(Machine& machine, JobId job) {
  static const Disk::StoredJob none;
  return machine.disk().has_job(job) ? machine.disk().job(job) : none;
}

bool is_borne_out(const Ack& ack, const Disk::StoredJob& stored) {
  const Standing& standing = stored.summary.standing;
  return standing.removed || standing.version.retried > ack.retried ||
         std::ranges::all_of(ack.done.tasks(), [&stored](Task task) { return stored.results.contains(task); });
}

}  // namespace

std::string find_false_promise(Machine& from, const Transmit& order) {
  if (const auto ack = read_if<Ack>(order); ack && !is_borne_out(*ack, stored_on(from, ack->job))) {
    return from.plan().name + " acknowledged a result that is not on its disk";
  }
  const auto roster = read_if<Roster>(order);
  if (roster && roster->part == Part::leads && roster->standing.over && roster->passports.empty() &&
      stored_on(from, roster->standing.job).summary.standing.rank() < roster->standing.rank()) {
    return from.plan().name + " told a holder that a job is over, which its disk does not show";
  }
  return "";
}

std::string_view output_on(Machine& machine, JobId job, const Result& result) {
  if (result.files.empty()) return "";
  const Content& content = result.files.back().content;
  const Disk::StoredFile* stored = content.stored ? machine.disk().find(job, content.hash) : nullptr;
  return stored != nullptr ? stored->head : content.bytes;
}

}  // namespace potluck::sim
