#include "node/core/lead_finder.hpp"

#include <algorithm>

#include "node/core/briefing.hpp"
#include "protocol/text.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the agenda, never nested.
namespace potluck {
namespace {

constexpr Duration first_asking_pause = 100ms;
constexpr std::uint32_t pause_doublings = 8;
constexpr std::uint32_t rounds_before_neighbours = 2;
constexpr std::uint32_t rounds_per_wave = 8;
constexpr Duration longest_search = 7 * 24h;

}  // namespace

Roster LeadFinder::hearsay(JobId job) const {
  if (const Holding* holding = queue_.find(job)) return {holding->roster->standing, holding->roster->passports};
  const Standing* ending = queue_.ending_of(job);
  return {ending != nullptr ? *ending : Standing{.job = job}};
}

void LeadFinder::on_roster(NodeId peer, const RosterPtr& roster, Part senders_part) {
  const Standing& theirs = roster->standing;
  Holding* holding = queue_.find(theirs.job);
  if (holding == nullptr) {
    on_rumour(peer, theirs, senders_part);
    return;
  }
  const Standing ours = holding->roster->standing;
  const bool from_lead = peer == ours.lead();
  if (senders_part == Part::none && theirs.recency() <= ours.recency() && !on_ignorance(*holding, peer)) return;
  if (theirs.keepers.empty()) return;

  const bool first_hand = has_ledger(senders_part) && theirs.version.retried >= ours.version.retried;
  const bool overrules = first_hand && (theirs.over || (from_lead && theirs.lead() != peer));
  if (theirs.recency() > ours.recency() || overrules) {
    holder_.follow(*holding, roster);
    if (!from_lead && links_.is_up(ours.lead()) && (theirs.over || theirs.lead() != ours.lead())) {
      links_.send(ours.lead(), Roster{theirs, roster->passports});
      if (queue_.find(theirs.job) == nullptr) links_.send(ours.lead(), Report{theirs.job, ours.version});
    }
  } else if (theirs.recency() < ours.recency() && theirs.rank() != ours.rank()) {
    links_.send(peer, hearsay(theirs.job));
  }
  if (holding = queue_.find(theirs.job); holding == nullptr || peer != holding->lead()) return;
  const bool serves = senders_part == Part::leads || (senders_part == Part::rests && theirs.over);
  if (serves && holding->search) holder_.on_lead_found(*holding);
  if (!serves && has_ledger(senders_part)) search(*holding);
}

void LeadFinder::on_rumour(NodeId peer, const Standing& standing, Part senders_part) {
  const Standing* ending = queue_.ending_of(standing.job);
  if (standing.keepers.empty()) return;
  if (ending == nullptr || standing.recency() > ending->recency()) {
    standing.over ? queue_.remember_ending(standing) : queue_.forget_ending(standing.job);
  } else if (!standing.over && senders_part != Part::rests) {
    links_.send(peer, Roster{*ending});
  }
}

// Tasks may start before their job is durable, so it can be that no keeper has ever heard of it.
bool LeadFinder::on_ignorance(Holding& holding, NodeId peer) {
  const Standing& standing = holding.roster->standing;
  if (peer == standing.lead()) search(holding);
  if (!holding.search || !standing.seats(peer)) return true;
  NodeSet& ignorant = holding.search->ignorant;
  ignorant.insert(peer);
  if (std::ranges::any_of(standing.keepers, [&](const Seat& keeper) { return !ignorant.contains(keeper.node); })) {
    return true;
  }
  holder_.abandon(holding);
  return false;
}

void LeadFinder::on_peer_up(NodeId peer) {
  for (auto& [job, holding] : queue_.holdings()) {
    if (holding.lead() != peer) continue;
    const bool returning = holding.returning || holding.search;
    holder_.on_lead_found(holding);
    holding.returning = returning;
  }
}

void LeadFinder::on_peer_down(NodeId peer) {
  for (auto& [job, holding] : queue_.holdings()) {
    if (holding.lead() == peer) search(holding);
  }
}

void LeadFinder::search(Holding& holding) {
  if (holding.search || holding.idle()) return;
  holder_.on_lead_lost(holding);
  holding.search = {.id = context_.new_request(), .since = context_.now()};
  ask_later(holding);
}

void LeadFinder::ask_later(const Holding& holding) {
  if (!holding.search) return;
  const Duration pause = first_asking_pause * (1U << std::min(holding.search->rounds, pause_doublings));
  context_.agenda.after(pause, [this, job = holding.id(), id = holding.search->id] {
    Holding* current = queue_.find(job);
    if (current != nullptr && current->search && current->search->id == id) ask(*current);
  });
}

void LeadFinder::ask(Holding& holding) {
  const JobId job = holding.id();
  if (!holding.search || context_.now() - holding.search->since > longest_search) {
    context_.log.push_back(
        sprint("job {}: no keeper has answered for a week, so its tasks are dropped", to_string(job)));
    holder_.abandon(holding);
    return;
  }
  holding.search->ignorant.clear();
  const std::uint32_t round = ++holding.search->rounds;
  learn_keepers(holding.roster->passports, view_);
  NodeSet asked = round > rounds_before_neighbours ? links_.kept_open() : NodeSet{};
  for (const Seat& keeper : holding.roster->standing.keepers) asked.insert(keeper.node);
  for (const NodeId node : asked) links_.send(node, Inquiry{{holding.roster->standing}});
  ask_later(holding);
  if (round % rounds_per_wave == 1 && view_.has_no_port(holding.lead()) && !view_.has_no_port(context_.self())) {
    waves_.summon(holding.lead());
  }
  if (round % rounds_per_wave != 0) return;
  waves_.ask(JobRange{job, job}, [this](const Survey& survey) {
    learn_keepers(survey.keepers, view_);
    for (const Sighting& sighting : survey.sightings) {
      on_roster(sighting.status.lead, std::make_shared<const Roster>(Roster{sighting.standing, survey.keepers}),
                sighting.part);
    }
  });
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
