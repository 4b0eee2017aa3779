#include "node/core/office.hpp"

namespace potluck {

bool Office::is_due(JobId job, Instant when) {
  if (when <= now()) return true;
  if (const Instant* set = alarms.find(job); set != nullptr && *set <= when) return false;
  alarms[job] = when;
  context.agenda.at(when, [this, job] {
    const Instant* set = alarms.find(job);
    if (set == nullptr || *set > now()) return;
    alarms.erase(job);
    touch(job);
  });
  return false;
}

}  // namespace potluck
