#include "node/core/farewell.hpp"

#include "node/core/account.hpp"

namespace potluck {
namespace {

constexpr Duration longest_farewell = 10s;  // With no transfer under way and no task saving its state.
constexpr Duration longest_checkpointing = 60s;

}  // namespace

void Farewell::begin(bool at_once) {
  at_once_ = at_once_ || at_once;
  if (stage_ != Stage::staying) return;
  stage_ = Stage::handing_in;
  began_ = office_.now();
  put_off();
  office_.holder.begin_leaving();
}

void Farewell::put_off() { leave_by_ = office_.now() + longest_farewell; }

bool Farewell::settle() {
  if (stage_ == Stage::staying) return false;
  const Instant now = office_.now();
  office_.context.agenda.no_later_than(now + 1s, check_at_, [] {});
  if (slots_.runs_effects() || (slots_.runs_checkpointing() && now < began_ + longest_checkpointing)) {
    put_off();
  } else if (stage_ == Stage::handing_in && !reporter_.awaits_acknowledgement()) {
    hand_over_ledgers();
  }
  return at_once_ || now >= leave_by_ || (stage_ == Stage::handing_over && unsafe_ledgers_ == 0);
}

void Farewell::hand_over_ledgers() {
  stage_ = Stage::handing_over;
  for (const Custody* custody : keeper_.in_memory(every_job())) {
    if (custody->lead() == nullptr) continue;
    ++unsafe_ledgers_;
    custody->lead()->replicas().when_safe([this](bool /*safe*/) {
      --unsafe_ledgers_;
      office_.context.agenda.after(0s, [] {});  // For another round.
    });
  }
}

std::vector<JobStatus> Farewell::stranded_jobs() const {
  std::vector<JobStatus> jobs;
  for (const Custody* custody : keeper_.in_memory(every_job())) {
    Lead* lead = custody->lead();
    if (lead != nullptr && !custody->is_final() && lead->replicas().copies() == 1) {
      jobs.push_back(status_of(*custody, office_));
    }
  }
  return jobs;
}

}  // namespace potluck
