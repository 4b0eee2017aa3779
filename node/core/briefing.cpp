#include "node/core/briefing.hpp"

namespace potluck {

std::shared_ptr<const Description> describe(const Job& job, const Member& origin) {
  return std::make_shared<const Description>(Description{job.signed_spec, origin.passport});
}

Brief check(const Description& description, const RosterPtr& roster, View& view, const Crypto& crypto) {
  MemberPtr origin = view.check(description.origin);
  JobPtr job = origin ? check_job(description.spec, *origin, crypto) : nullptr;
  if (!job || job->id() != roster->standing.job || origin->id != roster->standing.origin) return {};
  return {std::move(job), std::move(origin), roster};
}

MemberPtr lead_of(const Roster& roster, View& view) {
  if (MemberPtr known = view.member(roster.standing.lead())) return known;
  MemberPtr first = roster.passports.empty() ? nullptr : view.check(roster.passports.front());
  return first && first->id == roster.standing.lead() ? first : nullptr;
}

void learn_keepers(std::span<const Passport> passports, View& view) {
  for (const Passport& passport : passports) {
    if (const MemberPtr member = view.check(passport)) view.learn(member, true);
  }
}

}  // namespace potluck
