#include "node/core/custody.hpp"

#include "node/core/briefing.hpp"
#include "node/core/seating.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

// NOLINTBEGIN(misc-no-recursion): a seeker calls back through a wave, never nested.
namespace potluck {
namespace {

// A former keeper's copy may turn out to be the last, so it looks in on the job this often.
constexpr Duration former_keepers_interval = 2min;

// The lead may have taken over just now in order to retry the job.
constexpr Duration bridging_delay = 1s;

}  // namespace

Part Custody::part() const {
  if (lead_) return Part::leads;
  if (seeker_) return Part::seeks;
  return follower_ && !is_final() ? Part::follows : Part::rests;
}

bool Custody::is_final() const { return ledger_.standing().over && ledger_.summary().whole; }

// Changing parts

void Custody::lead_new_job() { lead_ = std::make_unique<Lead>(office_, ledger_, Lead::Accession::submission); }

void Custody::wake() {
  if (part() != Part::rests) return;
  if (is_final() && ledger_.standing().lead() == office_.self()) {
    lead_ = std::make_unique<Lead>(office_, ledger_, Lead::Accession::reopening);
  } else {
    seek();
  }
}

void Custody::claim_for_effects() {
  const JobPtr& job = ledger_.job();
  if (!lead_ && job && job->spec.has_effects() && job->spec.origin == office_.self()) take_over();
}

void Custody::seek(std::optional<NodeId> gone) {
  follower_.reset();
  seeker_ = std::make_unique<Seeker>(office_, ledger_, gone, std::bind_front(&Custody::on_survey, this));
  office_.touch(ledger_.id());
}

void Custody::take_over() {
  const Standing before = ledger_.standing();
  Standing standing = claim_of(ledger_.summary());
  standing.version.term = std::max(highest_term_, standing.version.term) + 1;
  standing.origin_has_all = standing.over && !standing.removed && standing.origin == office_.self();
  // The old lead goes to the back.
  if (!standing.keepers.empty()) std::ranges::rotate(standing.keepers, standing.keepers.begin() + 1);
  seat(standing, *office_.context.identity.member(), 0, ledger_.job() ? ledger_.job()->spec.keepers : limits::keepers);
  if (before.lead() != office_.self() && !standing.over) {
    office_.context.log.push_back(
        sprint("job {}: took over from {}", to_string(ledger_.id()), office_.view.name_of(before.lead())));
  }
  follower_.reset();
  seeker_.reset();
  ledger_.adopt(std::move(standing), true);
  if (legacy_ && legacy_->lead->id != before.lead()) legacy_.reset();
  lead_ = std::make_unique<Lead>(office_, ledger_, Lead::Accession::takeover, std::exchange(legacy_, std::nullopt));
  for (const NodeId node : std::exchange(strays_, {})) lead_->replicas().visit(node, true);
}

void Custody::step_down(const Roster& successor) {
  ledger_.meet(successor.passports);
  legacy_.reset();
  for (const Seat& keeper : ledger_.standing().keepers) strays_.insert(keeper.node);
  strays_.insert(ledger_.standing().formers.begin(), ledger_.standing().formers.end());
  std::erase_if(strays_, [&successor](NodeId node) { return successor.standing.lists(node); });
  if (!lead_) return;
  if (!ledger_.standing().over) {
    office_.context.log.push_back(
        sprint("job {}: gave way to {}", to_string(ledger_.id()), office_.view.name_of(successor.standing.lead())));
  }
  std::exchange(lead_, nullptr)->resign({successor.standing, successor.passports, Part::seeks});
}

// True if theirs is the better claim, and has been adopted.
bool Custody::yield_to(const Roster& theirs) {
  const Standing& standing = theirs.standing;
  const Standing ours = claim_of(ledger_.summary());
  highest_term_ = std::max({highest_term_, standing.version.term, ours.version.term});
  if (standing.keepers.empty() || standing.rank() <= ours.rank()) return false;
  if (!has_ledger(theirs.part) && standing.recency() <= ours.recency()) return false;
  if (!lead_ && standing.rank() <= ledger_.standing().rank()) return false;
  // Its own lead will tell it, and send what goes with the news.
  if (follower_ && standing.lead() == follower_->lead() && standing.version.term == ours.version.term) return false;
  step_down(theirs);
  ledger_.adopt(standing, false);
  seek();
  return true;
}

// An appointment can be older than the link on which it seemed to come, if the disk was slow.
void Custody::doubt_lead(NodeId peer, Part its_part) {
  if (part() == Part::follows && follower_->lead() == peer && its_part != Part::leads && its_part != Part::unsaid)
    seek();
}

// Two nodes that only dial out cannot reach each other, so a keeper that both can reach has to stand between them.
bool Custody::could_bridge() const {
  return !lead_ && (is_final() || (follower_ && !ledger_.standing().over)) &&
         !office_.view.has_no_port(office_.self()) && office_.view.has_no_port(ledger_.standing().lead());
}

bool Custody::must_bridge_ending() const {
  const Standing& standing = ledger_.standing();
  if (!follower_ || !is_final() || !could_bridge()) return false;
  const auto has_no_port = [this](NodeId node) { return office_.view.has_no_port(node); };
  const auto others = std::span(standing.keepers).subspan(1);
  const auto first = std::ranges::find_if_not(others, has_no_port, &Seat::node);
  return first != others.end() && first->node == office_.self() &&
         (standing.origin != standing.lead() || std::ranges::any_of(others, has_no_port, &Seat::node) ||
          std::ranges::any_of(standing.formers, has_no_port));
}

// Messages

void Custody::on_report(const MemberPtr& holder, Report report) {
  const bool is_late = !report.results.empty() && !ledger_.lost().empty() && ledger_.standing().halt == Halt::none;
  const bool has_effects = ledger_.job() && ledger_.job()->spec.has_effects();
  if (is_late || (has_effects && ledger_.standing().lead() == office_.self())) wake();
  if (lead_) {
    lead_->on_report(holder, std::move(report));
  } else {
    office_.journal.then(
        [&links = office_.links, to = holder->id, roster = ledger_.roster(part())] { links.send(to, roster); });
  }
}

void Custody::on_inquiry(NodeId peer, const Roster& theirs) {
  const bool forgot = has_ledger(theirs.part) && theirs.standing.keepers.empty();
  const bool yielded = yield_to(theirs);
  if (!yielded) doubt_lead(peer, theirs.part);
  if (!yielded && has_ledger(theirs.part) && (forgot || ledger_.standing().lead() == office_.self())) wake();
  const bool needs_lead =
      has_ledger(theirs.part) ? is_final() || peer == ledger_.standing().origin : theirs.standing.over;
  if (needs_lead && could_bridge() && office_.view.has_no_port(peer) && peer != ledger_.standing().lead()) take_over();
  if (needs_lead && !has_ledger(theirs.part)) wake();  // A holder may have the result of a task that is lost.
  if (seeker_ && !forgot) seeker_->on_answer(peer, theirs.part);
  if (lead_ && has_ledger(theirs.part)) lead_->replicas().visit(peer);
  if (lead_ && !has_ledger(theirs.part)) {
    lead_->tell(peer);
  } else {
    office_.links.send(peer, ledger_.roster(part()));
  }
}

void Custody::on_roster(NodeId peer, const Roster& theirs) {
  if (yield_to(theirs)) return;
  doubt_lead(peer, theirs.part);
  if (seeker_) seeker_->on_answer(peer, theirs.part);
  const Standing& standing = theirs.standing;
  const Standing ours = claim_of(ledger_.summary());
  if (standing.keepers.empty() || standing.rank() >= ours.rank()) return;
  const bool rival = standing.lead() != ours.lead() && standing.lead() != office_.self() &&
                     (standing.recency() > ours.recency() || (theirs.part == Part::leads && peer == standing.lead()));
  if (rival) {
    learn_keepers(theirs.passports, office_.view);
    if (ours.lead() == office_.self()) wake();
    lead_ ? lead_->replicas().visit(standing.lead()) : office_.links.send(standing.lead(), ledger_.roster(part()));
  } else if (lead_ && theirs.part == Part::unsaid && standing.recency() < ours.recency()) {
    lead_->tell(peer);
  }
}

void Custody::on_survey(const Survey& survey) {
  learn_keepers(survey.keepers, office_.view);
  for (const Sighting& sighting : survey.sightings) {
    strays_.insert(sighting.status.lead);
    yield_to({.standing = sighting.standing, .part = sighting.part});
    if (sighting.part == Part::leads && seeker_ && !ledger_.standing().seats(sighting.status.lead)) {
      office_.links.send(sighting.status.lead, Inquiry{ledger_.roster(Part::seeks, false)});
    }
  }
}

void Custody::on_appoint(const MemberPtr& from, const Appoint& appoint) {
  const Standing& theirs = appoint.roster.standing;
  highest_term_ = std::max({highest_term_, theirs.version.term, ledger_.standing().version.term});
  if (theirs.rank() < claim_of(ledger_.summary()).rank()) {
    // The caller is about to give way, so somebody has to lead. No later term would win it the lead against a
    // complete ledger.
    if (!lead_ && is_final() && !theirs.over) take_over();
    doubt_lead(from->id, Part::seeks);
    if (!is_final()) wake();
    office_.links.send(from->id, ledger_.roster(part()));
    office_.links.send(from->id, Inventory{ledger_.id(), appoint.session, Verdict::declined});
    if (lead_) lead_->replicas().visit(from->id);
    return;
  }
  if (follower_ && follower_->lead() != from->id)
    office_.links.send(follower_->lead(), Roster{theirs, appoint.roster.passports, Part::follows});
  step_down(appoint.roster);
  seeker_.reset();
  const std::set<NodeId> strays = std::exchange(strays_, {});
  follower_ =
      theirs.seats(office_.self()) ? std::make_unique<Follower>(office_, ledger_, from, appoint.session) : nullptr;
  rests_since_ = office_.now();
  ledger_.adopt(theirs, follower_ && is_final() && theirs.rank() == ledger_.standing().rank() &&
                            theirs.version == ledger_.standing().version);
  office_.journal.then([&links = office_.links, to = from->id,
                        inventory = Inventory{ledger_.id(),
                                              appoint.session,
                                              Verdict::accepted,
                                              ledger_.editions(),
                                              ledger_.noted(),
                                              {strays.begin(), strays.end()}}] {
    if (links.is_up(to)) links.send(to, inventory);
  });
}

void Custody::on_entries(NodeId peer, Entries entries) {
  if (const RosterPtr& roster = entries.roster;
      roster && (roster->standing.job != ledger_.id() || roster->standing.lead() != peer))
    return;
  if (follower_ && follower_->lead() == peer && follower_->session() == entries.session) {
    follower_->on_entries(std::move(entries));
  } else {
    office_.links.send(peer, Inquiry{ledger_.roster(part())});
  }
}

void Custody::on_pull(NodeId peer, Pull pull) {
  ledger_.read_page(std::move(pull.tasks), [this, peer, session = pull.session](Page page, TaskSet rest) {
    office_.links.send(peer, Pulled{ledger_.id(), session, std::move(page), std::move(rest)});
  });
}

void Custody::on_peer_up(NodeId peer) {
  if (lead_) lead_->replicas().on_peer_up(peer);
}

void Custody::on_peer_down(const PeerDown& down) {
  if (lead_) lead_->on_peer_down(down);
  if (seeker_) seeker_->on_answer(down.peer, Part::none);
  if (!follower_ || follower_->lead() != down.peer) return;
  legacy_ = follower_->legacy();
  legacy_->cause = down.cause;
  if (is_final() && (ledger_.standing().origin_has_all || down.cause == PeerDown::Cause::neither)) {
    follower_.reset();
    office_.touch(ledger_.id());
  } else {
    seek(down.cause == PeerDown::Cause::neither ? std::nullopt : std::optional(down.peer));
  }
}

// Each round

bool Custody::settle() {
  if (follower_ && follower_->has_failed()) {
    follower_.reset();
    rests_since_ = office_.now();
  }
  if (follower_ && !ledger_.standing().over && ledger_.summary().whole) claim_for_effects();
  if ((seeker_ && seeker_->settle()) ||
      (must_bridge_ending() && office_.is_due(ledger_.id(), rests_since_ + bridging_delay)))
    take_over();
  if (lead_) lead_->settle();
  const bool finished = is_finished();
  const bool dormant = !finished && !lead_ && !follower_ && !seeker_;
  if (dormant && office_.is_due(ledger_.id(), rests_since_ + former_keepers_interval)) seek();
  set_closed(finished);
  return finished;
}

bool Custody::is_finished() const {
  const Standing& standing = ledger_.standing();
  if (!standing.over || seeker_) return false;
  if (lead_) return lead_->at_rest();
  if (follower_ && follower_->is_busy()) return false;
  return ledger_.summary().whole || (!standing.seats(office_.self()) && standing.origin != office_.self());
}

void Custody::set_closed(bool closed) {
  const Standing& standing = ledger_.standing();
  LedgerSummary& summary = ledger_.edit();
  Ties ties = summary.ties;
  if (closed && lead_) {
    ties = lead_->replicas().ties();
  } else if (closed && standing.lead() != office_.self()) {
    const bool guards = standing.seats(office_.self()) && !standing.origin_has_all;
    ties = {.fellows = guards ? std::vector{standing.lead()} : std::vector<NodeId>{}};
  }
  const bool expires = closed && standing.origin_has_all && !standing.removed && standing.origin != office_.self();
  if (summary.closed == closed && summary.ties == ties && summary.expires == expires) return;
  summary.closed = closed;
  summary.ties = std::move(ties);
  summary.expires = expires;
  ledger_.save();
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
