#include "node/core/balancer.hpp"

#include <algorithm>

namespace potluck {

using balancing::Outcome;

constexpr Duration rest_after_declining = 2s;
constexpr Duration blind_offer_interval = 1s;

void Balancer::decide(const Load& load) {
  if (queue_.closed()) return;
  const auto shown = [](const Holding* each) {
    return balancing::Backlog{each->job.get(), each->queued.size(), each->reserved, each->startable(), each->since};
  };
  const bool same_backlog = std::ranges::equal(queue_.backlog(), backlog_, {}, shown);
  const bool hears_of_work = std::exchange(work_news_, view_.news_of_work()) != view_.news_of_work() && load.spare > 0;
  const bool hears_of_room =
      std::exchange(room_news_, view_.news_of_room()) != view_.news_of_room() && !backlog_.empty();
  if (!news_ && same_backlog && load == load_ && !hears_of_work && !hears_of_room) return;
  backlog_.clear();
  std::ranges::transform(queue_.backlog(), std::back_inserter(backlog_), shown);
  load_ = load;
  balancing::Decision decision;
  policy_.decide({context_.now(), *context_.identity.member(), load, backlog_, view_.peers(), context_.random},
                 decision);
  news_ = false;
  for (const balancing::Move& move : decision.moves) std::visit([this](const auto& each) { carry_out(each); }, move);
  if (policy_.shares()) offer_stranded(decision);
  if (decision.again) context_.agenda.no_later_than(*decision.again, revisit_at_, [this] { news_ = true; });
}

// Such tasks must not wait on gossip alone, or on peers whose policies never ask.
void Balancer::offer_stranded(balancing::Decision& decision) {
  for (Holding* holding : std::vector(queue_.backlog())) {
    if (holding->startable() || holding->queued.empty()) continue;
    const Duration patience = policy_.patience_with_stranded();
    if (context_.now() >= std::max(holding->since + patience, holding->offered_at + blind_offer_interval)) {
      std::vector<NodeId> able;
      for (const Peer& peer : view_.peers()) {
        if (can_run(*peer.member, holding->job->spec)) able.push_back(peer.id);
      }
      if (able.empty()) continue;
      holding->offered_at = context_.now();
      courier_.send(*holding, {.to = able[context_.random.below(able.size())],
                               .tasks = take(*holding, (holding->queued.size() + 1) / 2),
                               .threshold = 1});
    }
    decision.revisit_at(std::max(holding->since + patience, holding->offered_at + blind_offer_interval));
  }
}

void Balancer::carry_out(const balancing::Offer& offer) {
  Holding& holding = queue_.holdings().at(offer.job);
  courier_.send(holding, {.to = offer.to,
                          .tasks = take(holding, offer.count),
                          .threshold = offer.threshold,
                          .on_outcome = [this, to = offer.to](bool accepted) {
                            informed_policy().on_outcome({Outcome::Kind::offer, to, accepted});
                          }});
}

void Balancer::carry_out(const balancing::Steal& steal) {
  const RequestId id = ask({steal.victim, Outcome::Kind::steal});
  links_.send(steal.victim, StealRequest{id, steal.at_most, steal.threshold, steal.standing});
}

void Balancer::carry_out(const balancing::Reserve& reserve) {
  reservations_.reserve(queue_.holdings().at(reserve.job), reserve);
}

void Balancer::carry_out(const balancing::Copy& copy) {
  links_.send(copy.lead, CopyRequest{ask({copy.lead, Outcome::Kind::copy}), copy.copies});
}

void Balancer::fill_slots() {
  while (queue_.free_slots() > 0) {
    const LocalQueue::Turn turn = queue_.next_turn();
    if (Holding* const* holding = std::get_if<Holding*>(&turn)) {
      slots_.start_next(**holding);
    } else if (const auto* place = std::get_if<Place>(&turn)) {
      queue_.occupy_slot();
      links_.send(place->holder, Claim{ask({place->holder}), place->reservation});
    } else {
      break;
    }
  }
  if (queue_.backlog().empty()) return;
  std::erase_if(standing_, [this](const auto& entry) {
    const bool woken = find_loot(*entry.second, 0) != nullptr;
    if (woken) links_.send(entry.first, Wake{});
    return woken;
  });
}

// Asking

RequestId Balancer::ask(const Asked& asked) {
  const RequestId id = context_.new_request();
  asked_[id] = asked;
  links_.watch(asked.peer);
  return id;
}

std::optional<Balancer::Asked> Balancer::take_question(RequestId id, NodeId peer) {
  const auto found = asked_.find(id);
  if (found == asked_.end() || found->second.peer != peer) return std::nullopt;
  links_.unwatch(peer);
  return asked_.extract(found).mapped();
}

void Balancer::conclude(const Asked& asked, bool moved) {
  if (asked.kind) {
    informed_policy().on_outcome({*asked.kind, asked.peer, moved});
  } else {
    queue_.vacate_slot();
  }
}

void Balancer::on_batch(NodeId peer, const Batch& batch) {
  const Verdict verdict = courier_.receive(peer, batch);
  const auto asked = take_question(batch.answers, peer);
  if (!asked) return;
  // A batch that has to come again with its description will be taken then, as one that is late.
  conclude(*asked, verdict != Verdict::declined);
  if (verdict == Verdict::declined) {
    // No request stands there now, but asking again at once would only bounce more of the victim's tasks.
    resting_from_[peer] = context_.now() + rest_after_declining;
    context_.agenda.after(rest_after_declining, [this, peer] {
      std::erase_if(resting_from_, [this](const auto& entry) { return entry.second <= context_.now(); });
      on_request_lapsed(peer);
    });
  } else if (verdict == Verdict::accepted && !asked->kind) {
    // The claimed task has had its turn, and takes the slot that was kept for it.
    Holding& holding = queue_.holdings().at(batch.job);
    const TaskSet granted = (batch.tasks & holding.queued).take_lowest(1);
    if (!granted.empty()) slots_.start(holding, granted);
  }
}

void Balancer::on_reservation(const Place& place) {
  const auto rest = resting_from_.find(place.holder);
  if (rest == resting_from_.end()) return queue_.add_place(place);
  context_.agenda.at(rest->second, [this, place] {
    if (links_.is_up(place.holder)) queue_.add_place(place);
  });
}

void Balancer::on_no_work(NodeId peer, const NoWork& refusal) {
  if (const auto asked = take_question(refusal.answers, peer)) conclude(*asked, false);
}

void Balancer::on_peer_down(NodeId peer) {
  for (auto entry = asked_.begin(); entry != asked_.end();) on_no_work(peer, {(entry++)->first});
  standing_.erase(peer);
  queue_.remove_places_of(peer);
  (view_.find(peer) != nullptr ? informed_policy() : policy_).on_request_lapsed(peer);  // A failed redial is no news.
}

// Giving

Holding* Balancer::find_loot(const Member& thief, std::uint32_t threshold) const {
  if (!policy_.shares()) return nullptr;
  const Member& self = *context_.identity.member();
  const Load load = queue_.load();
  const bool crowded =
      load.spare == 0 && load.surplus > 0 && tasks_present(self, load) > std::uint64_t{threshold} * self.profile.slots;
  const auto found = std::ranges::find_if(queue_.backlog(), [&](const Holding* holding) {
    return (crowded || !holding->startable()) && can_run(thief, holding->job->spec);
  });
  return found == queue_.backlog().end() ? nullptr : *found;
}

void Balancer::on_steal(const MemberPtr& thief, const StealRequest& request) {
  Holding* holding = request.at_most == 0 ? nullptr : find_loot(*thief, request.threshold);
  if (holding == nullptr) {
    if (request.standing) standing_[thief->id] = thief;
    links_.send(thief->id, NoWork{request.id});
    return;
  }
  // Half, or less to a thief with fewer slots.
  const std::uint64_t theirs = thief->profile.slots;
  const std::uint64_t both = theirs + std::max<std::uint64_t>(theirs, context_.identity.profile().slots);
  const std::uint64_t waiting = std::min(holding->waiting(), queue_.load().surplus);
  const auto count = static_cast<std::uint32_t>(((waiting * theirs) + both - 1) / both);
  courier_.send(*holding,
                {.to = thief->id, .tasks = take(*holding, std::min(count, request.at_most)), .answers = request.id});
}

void Balancer::on_claim(NodeId site, const Claim& claim) {
  if (const auto granted = reservations_.grant(claim.reservation, site)) {
    courier_.send(queue_.holdings().at(granted->job),
                  {.to = site, .tasks = TaskSet(granted->task), .answers = claim.id});
  } else {
    links_.send(site, NoWork{claim.id});
  }
}

TaskSet Balancer::take(Holding& holding, std::uint32_t count) {
  if (holding.queued.size() < count) reservations_.recall(holding, count - holding.queued.size());
  return holding.queued.take_highest(count);
}

}  // namespace potluck
