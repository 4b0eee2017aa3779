#include "balancing/thief.hpp"

namespace potluck::balancing {
namespace {

constexpr std::uint32_t eager_refusals = 16;
constexpr std::uint32_t most_doublings = 24;

}  // namespace

void Thief::on_outcome(const Outcome& outcome) {
  if (asked_ != outcome.peer) return;
  asked_.reset();
  resume_at_.reset();
  refusals_ = outcome.moved ? 0 : refusals_ + 1;
}

bool Thief::ready(const Situation& situation, Decision& decision) {
  if (situation.load.spare == 0) refusals_ = 0;
  if (situation.load.spare == 0 || asked_) return false;
  if (refusals_ < eager_refusals) return true;
  if (retry_ == 0s) return false;
  if (!resume_at_) {
    const Duration pause = 1ms * (1U << std::min(refusals_ - eager_refusals, most_doublings));
    resume_at_ = situation.now + std::min(pause, retry_);
  }
  if (situation.now < *resume_at_) decision.revisit_at(*resume_at_);
  return situation.now >= *resume_at_;
}

}  // namespace potluck::balancing
