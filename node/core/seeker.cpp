#include "node/core/seeker.hpp"

#include <algorithm>

#include "node/core/briefing.hpp"

namespace potluck {
namespace {

constexpr Duration first_seeking_pause = 250ms;
constexpr std::uint32_t seeking_doublings = 7;
constexpr std::uint32_t most_deferrals = 3;  // The one deferred to may be out of touch with a third.

}  // namespace

Seeker::Seeker(Office& office, Ledger& ledger, std::optional<NodeId> gone, OnSurvey on_survey)
    : office_(office), ledger_(ledger), gone_(gone), on_survey_(std::move(on_survey)) {
  ask_keepers();
}

void Seeker::ask_keepers() {
  Roster roster = ledger_.roster(Part::seeks);
  learn_keepers(std::exchange(roster.passports, {}), office_.view);
  answers_.clear();
  pool_has_lead_ = false;
  asked_at_ = office_.now();
  for (const Seat& keeper : roster.standing.keepers) {
    if (keeper.node == office_.self()) continue;
    if (keeper.node != gone_) unanswered_.try_emplace(keeper.node, office_.links, keeper.node);
    office_.links.send(keeper.node, Inquiry{roster});
  }
  const bool sole = ledger_.job() && ledger_.job()->spec.keepers == 1;
  wave_ = gone_ || sole || office_.view.empty() ? Wave::done : Wave::due;
}

void Seeker::ask_pool() {
  wave_ = Wave::out;
  office_.waves.ask(JobRange{ledger_.id(), ledger_.id()}, lifetime_.guard([this](const Survey& survey) {
    wave_ = Wave::done;
    pool_has_lead_ = std::ranges::any_of(survey.sightings, [this](const Sighting& sighting) {
      return sighting.part >= Part::follows && sighting.standing.rank() >= claim_of(ledger_.summary()).rank();
    });
    office_.touch(ledger_.id());
    OnSurvey{on_survey_}(survey);  // It may end this seeker.
  }));
}

void Seeker::on_answer(NodeId peer, Part part) {
  if (part == Part::unsaid || (!ledger_.standing().seats(peer) && !answers_.contains(peer) && part < Part::follows))
    return;
  unanswered_.erase(peer);
  answers_[peer] = part;
  office_.touch(ledger_.id());
}

// To one that comes earlier in the list, but above all to one that others can dial.
bool Seeker::must_defer() const {
  const bool has_no_port = office_.view.has_no_port(office_.self());
  bool earlier = true;
  return deferrals_ < most_deferrals && std::ranges::any_of(
                                            ledger_.standing().keepers,
                                            [&](const Seat& keeper) {
                                              earlier = earlier && keeper.node != office_.self();
                                              const auto answer = answers_.find(keeper.node);
                                              if (answer == answers_.end() || answer->second != Part::seeks)
                                                return false;
                                              return office_.view.has_no_port(keeper.node) == has_no_port ? earlier
                                                                                                          : has_no_port;
                                            });
}

bool Seeker::settle() {
  if (!unanswered_.empty() || wave_ == Wave::out) return false;
  const bool has_lead =
      pool_has_lead_ || std::ranges::any_of(answers_, [](const auto& entry) { return entry.second >= Part::follows; });
  if (!has_lead && !must_defer()) {
    if (wave_ == Wave::due) ask_pool();
    return wave_ == Wave::done && !pool_has_lead_;
  }
  if (office_.is_due(ledger_.id(), asked_at_ + (first_seeking_pause * (1U << std::min(rounds_, seeking_doublings))))) {
    ++rounds_;
    deferrals_ = has_lead ? 0 : deferrals_ + 1;
    if (has_lead) gone_.reset();
    ask_keepers();
    office_.touch(ledger_.id());
  }
  return false;
}

}  // namespace potluck
