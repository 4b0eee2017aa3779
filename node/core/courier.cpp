#include "node/core/courier.hpp"

#include "node/core/briefing.hpp"

namespace potluck {
namespace {

// A node that asks for tasks and then declines them has trouble. This keeps the two from spinning.
constexpr Duration rest_after_bounce = 200ms;

// Nodes that all have the same trouble all look idle, and would offer each other their tasks without pause.
constexpr Duration rest_while_troubled = 1s;

}  // namespace

void Courier::send(Holding& holding, Parcel parcel) {
  const RequestId id = context_.new_request();
  if (!parcel.copy) {
    holding.held -= parcel.tasks;
    holding.in_flight[id] = parcel.tasks;
    queue_.refresh(holding);
  }
  view_.assume_busy(parcel.to);
  links_.watch(parcel.to);
  transmit(id, holding, sent_[id] = {holding.id(), std::move(parcel)});
}

void Courier::transmit(RequestId id, Holding& holding, Sent& sent) {
  const Parcel& parcel = sent.parcel;
  Batch batch{
      .id = id, .answers = parcel.answers, .job = sent.job, .tasks = parcel.tasks, .threshold = parcel.threshold};
  if (parcel.copy) {
    batch.copy = true;
    batch.repeats = {*parcel.copy};
  } else {
    for_each_among(holding.repeats, parcel.tasks, [&batch](auto entry) { batch.repeats.push_back(entry->second); });
  }
  sent.described = holding.described_to.insert(parcel.to).second;
  if (sent.described) batch.description = describe(*holding.job, *holding.origin);
  if (holding.briefed.insert(parcel.to).second || sent.described) batch.roster = holding.roster;
  links_.send(parcel.to, std::move(batch));
}

Verdict Courier::receive(NodeId peer, const Batch& batch) {
  Holding* holding = open(batch);
  Verdict verdict = Verdict::declined;
  if (holding == nullptr && !batch.description) verdict = Verdict::undescribed;
  if (holding != nullptr) holding->described_to.insert(peer);
  if (holding != nullptr && wants(*holding, batch)) {
    verdict = Verdict::accepted;
    queue_.accept(*holding, batch.tasks, batch.repeats);
    reporter_.changed(*holding);
  }
  links_.send(peer, Receipt{batch.id, verdict});
  return verdict;
}

Holding* Courier::open(const Batch& batch) {
  if (Holding* holding = queue_.find(batch.job)) return holding;
  if (!batch.description || !batch.roster || batch.roster->standing.job != batch.job) return nullptr;
  if (batch.roster->standing.keepers.empty() || queue_.ending_of(batch.job) != nullptr) return nullptr;
  const Brief brief = check(*batch.description, batch.roster, view_, context_.crypto);
  return brief.job ? &queue_.hold(brief) : nullptr;
}

bool Courier::wants(const Holding& holding, const Batch& batch) const {
  const Member& self = *context_.identity.member();
  const MemberPtr lead = lead_of(*holding.roster, view_);
  const bool lead_is_reachable =
      links_.is_up(holding.lead()) || !self.profile.addresses.empty() || (lead && !lead->profile.addresses.empty());
  const bool has_room =
      batch.threshold == 0 || tasks_present(self, queue_.load()) < std::uint64_t{batch.threshold} * self.profile.slots;
  return holding.startable() && !queue_.closed() && lead_is_reachable && has_room && !holding.roster->standing.over &&
         (batch.tasks - TaskSet::first(holding.job->tasks)).empty();
}

void Courier::on_receipt(NodeId peer, const Receipt& receipt) {
  const auto found = sent_.find(receipt.batch);
  if (found == sent_.end() || found->second.parcel.to != peer) return;
  Sent& sent = found->second;
  Holding* holding = queue_.find(sent.job);
  if (receipt.verdict == Verdict::undescribed && holding != nullptr && !sent.described) {
    holding->described_to.erase(peer);
    transmit(receipt.batch, *holding, sent);
    return;
  }
  const bool accepted = receipt.verdict == Verdict::accepted;
  if (!accepted) view_.assume_busy(peer);
  const Duration rest_after_offer =
      holding != nullptr && holding->able && !holding->startable() ? rest_while_troubled : 0s;
  conclude(receipt.batch, accepted, sent.parcel.answers == RequestId{} ? rest_after_offer : rest_after_bounce);
}

void Courier::on_peer_down(NodeId peer) {
  for (auto& [job, holding] : queue_.holdings()) {
    holding.described_to.erase(peer);
  }
  for (auto entry = sent_.begin(); entry != sent_.end();) {
    const auto current = entry++;
    if (current->second.parcel.to == peer) conclude(current->first, false, 0s);
  }
}

void Courier::conclude(RequestId id, bool accepted, Duration rest) {
  const Sent sent = std::move(sent_.extract(id).mapped());
  links_.unwatch(sent.parcel.to);
  const auto land = [this, id, accepted, job = sent.job, to = sent.parcel.to] {
    Holding* holding = queue_.find(job);
    if (holding == nullptr || !holding->in_flight.contains(id)) return;
    TaskSet tasks = std::move(holding->in_flight.extract(id).mapped());
    if (!accepted) {
      const TaskSet back = tasks - holding->held;
      holding->held += back;
      queue_.put_back(*holding, back);
    } else if (to != context_.self()) {
      for_each_among(holding->repeats, tasks - holding->held, [holding](auto entry) { holding->repeats.erase(entry); });
      holding->passed.push_back({to, std::move(tasks)});
      reporter_.changed(*holding);
    }
  };
  if (accepted || rest == 0s) {
    land();
  } else {
    context_.agenda.after(rest, land);
  }
  if (sent.parcel.on_outcome) sent.parcel.on_outcome(accepted);
}

}  // namespace potluck
