#include "node/core/keeper.hpp"

#include <algorithm>

#include "node/core/briefing.hpp"
#include "protocol/text.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the journal and the agenda, never nested.
namespace potluck {
namespace {

constexpr Duration lingering_time = 2s;  // Late reports and a client's next question find the ledger still there.

}  // namespace

// In and out of memory

void Keeper::recover(Recovered& recovered) {
  for (StoredLedger& stored : recovered.ledgers) {
    const JobId job = stored.summary.standing.job;
    if (load(std::move(stored)) == nullptr) continue;
    // Once the node knows its addresses and has chosen its neighbours.
    office_.context.agenda.after(1ms, [this, job] {
      if (Custody* custody = find(job)) custody->wake();
    });
  }
  for (const LedgerSummary& summary : recovered.tied) archive_.add(summary);
  if (recovered.any_expire) archive_.count_hours();
}

Custody* Keeper::load(StoredLedger stored) {
  const Standing& standing = stored.summary.standing;
  if (standing.removed) return &keep(nullptr, nullptr, std::move(stored));
  Context& context = office_.context;
  // This node may have been in a pool of its own when it submitted the job.
  MemberPtr origin = standing.origin == context.self() ? context.identity.member()
                                                       : context.passports.check(stored.origin, context.crypto);
  JobPtr job = origin ? check_job(stored.spec, *origin, context.crypto) : nullptr;
  if (job) return &keep(std::move(job), std::move(origin), std::move(stored));
  context.log.push_back(sprint("cannot use the ledger of job {}: it is damaged", to_string(standing.job)));
  return nullptr;
}

Custody& Keeper::keep(JobPtr job, MemberPtr origin, StoredLedger stored) {
  const JobId id = stored.summary.standing.job;
  archive_.remove(stored.summary);
  office_.touch(id);
  Kept& kept = kept_[id];
  kept.custody = std::make_unique<Custody>(office_, std::move(job), std::move(origin), std::move(stored));
  kept.used_at = office_.now();
  return *kept.custody;
}

Custody& Keeper::begin(const Brief& brief, bool own) {
  LedgerSummary summary{.standing = brief.roster->standing, .whole = own || !brief.job};
  if (brief.job) {
    summary.status = {.name = brief.job->spec.name, .submitted = brief.job->spec.submitted, .tasks = brief.job->tasks};
    summary.grants_unknown = !own && brief.origin->id == office_.self();
    office_.journal.append(NewJob{brief.job, brief.origin->passport, own || summary.grants_unknown});
  }
  Custody& custody = keep(brief.job, brief.origin, {std::move(summary)});
  custody.ledger().save();
  return custody;
}

Custody& Keeper::submit(JobSpec spec) {
  const MemberPtr& self = office_.context.identity.member();
  spec.submitted = office_.context.agenda.wall();
  const Standing standing{
      .job = spec.id, .origin = self->id, .version = {.term = 1}, .keepers = {{self->id, self->profile.name}}};
  Custody& custody = begin(
      {office_.context.identity.sign_job(std::move(spec)), self, std::make_shared<const Roster>(Roster{standing})},
      true);
  custody.lead_new_job();
  return custody;
}

Custody* Keeper::find(JobId job) const {
  const auto found = kept_.find(job);
  return found == kept_.end() ? nullptr : found->second.custody.get();
}

std::vector<Custody*> Keeper::in_memory(const JobRange& range) const {
  std::vector<Custody*> found;
  for (auto entry = kept_.lower_bound(range.first); entry != kept_.end() && range.contains(entry->first); ++entry) {
    found.push_back(entry->second.custody.get());
  }
  return found;
}

bool Keeper::has_unfinished() const {
  return std::ranges::any_of(kept_, [](const auto& entry) {
    const Custody& custody = *entry.second.custody;
    return !custody.ledger().summary().closed && custody.part() != Part::rests;
  });
}

void Keeper::with(JobId job, Use use) {
  if (const auto found = kept_.find(job); found != kept_.end() && !loading_.contains(job)) {
    found->second.used_at = office_.now();
    office_.touch(job);
    use(found->second.custody.get());
    return;
  }
  std::vector<Use>& uses = loading_[job];
  uses.push_back(std::move(use));
  if (uses.size() > 1) return;
  office_.journal.read(SelectLedger{job}, [this, job](Rows rows) {
    if (rows.ledger && !kept_.contains(job)) load(std::move(*rows.ledger));
    office_.touch(job);
    for (Use& each : std::vector(std::move(loading_.extract(job).mapped()))) each(find(job));
  });
}

std::set<JobId> Keeper::settle() {
  std::set<JobId> settled;
  while (!office_.touched.empty()) {
    const JobId job = office_.touched.extract(office_.touched.begin()).value();
    settled.insert(job);
    settle(job);
  }
  return settled;
}

void Keeper::settle(JobId job) {
  const auto found = kept_.find(job);
  if (found == kept_.end()) return;
  Kept& kept = found->second;
  const bool finished = kept.custody->settle();
  if (kept.custody->lead() != nullptr && !kept.custody->ledger().standing().over) {
    led_.insert(job);
  } else {
    led_.erase(job);
  }
  if (!finished) kept.used_at = office_.now();
  if (!finished || loading_.contains(job) || kept.custody->ledger().is_being_read() ||
      !office_.is_due(job, kept.used_at + lingering_time))
    return;
  archive_.add(kept.custody->ledger().summary());
  kept.custody->ledger().put_away();
  kept_.erase(found);
}

// Messages

void Keeper::say_none(NodeId peer, JobId job) {
  Roster roster = finder_.hearsay(job);
  roster.part = Part::none;
  office_.links.send(peer, std::move(roster));
}

void Keeper::on_report(const MemberPtr& holder, Report report) {
  const JobId job = report.job;
  with(job, [this, holder, report = std::move(report)](Custody* custody) mutable {
    custody != nullptr ? custody->on_report(holder, std::move(report)) : say_none(holder->id, report.job);
  });
}

void Keeper::on_live(NodeId holder, Live live) {
  const Custody* custody = find(live.job);
  if (custody == nullptr || custody->lead() == nullptr) return;
  custody->lead()->on_live(holder, std::move(live.output));
  office_.touch(live.job);
}

void Keeper::on_inquiry(NodeId peer, Inquiry inquiry) {
  const JobId job = inquiry.roster.standing.job;
  with(job, [this, peer, job, roster = std::move(inquiry.roster)](Custody* custody) {
    custody != nullptr ? custody->on_inquiry(peer, roster) : say_none(peer, job);
  });
}

void Keeper::on_roster(NodeId peer, const RosterPtr& roster) {
  const Standing& standing = roster->standing;
  // The usual news of a job's end, which is for holders.
  const bool for_holders = roster->part == Part::leads && standing.over && !standing.removed;
  if ((for_holders || standing.keepers.empty()) && find(standing.job) == nullptr) return;
  with(standing.job, [peer, roster](Custody* custody) {
    if (custody != nullptr) custody->on_roster(peer, *roster);
  });
}

void Keeper::on_appoint(const MemberPtr& from, Appoint appoint, bool has_inputs) {
  const JobId job = appoint.roster.standing.job;
  if (appoint.roster.standing.lead() != from->id) return;
  with(job, [this, from, appoint = std::move(appoint), has_inputs](Custody* custody) mutable {
    custody != nullptr ? custody->on_appoint(from, appoint) : on_first_appoint(from, std::move(appoint), has_inputs);
  });
}

void Keeper::on_first_appoint(const MemberPtr& from, Appoint appoint, bool has_inputs) {
  const auto roster = std::make_shared<const Roster>(appoint.roster);
  const JobId job = roster->standing.job;
  const auto refuse = [this, peer = from->id, job, session = appoint.session](Verdict verdict) {
    if (office_.links.is_up(peer)) office_.links.send(peer, Inventory{job, session, verdict});
  };
  if (!roster->standing.removed && !appoint.description) return refuse(Verdict::undescribed);
  const Brief brief = roster->standing.removed
                          ? Brief{.roster = roster}
                          : check(*appoint.description, roster, office_.view, office_.context.crypto);
  if (!brief.roster || !office_.links.is_up(from->id)) return refuse(Verdict::declined);
  const std::vector<Blob> inputs = brief.job && !has_inputs ? blobs_of(brief.job->spec) : std::vector<Blob>{};
  if (inputs.empty()) return begin(brief, false).on_appoint(from, appoint);
  office_.files.retain(job);
  office_.files.fetch(job, from->id, inputs, [this, from, job, appoint = std::move(appoint), refuse](bool fetched) {
    office_.context.agenda.after(0s, [this, from, job, appoint, refuse, fetched] {
      fetched ? on_appoint(from, appoint, true) : refuse(Verdict::declined);
      with(job, [this, job](Custody* /*custody*/) { office_.files.release(job); });
    });
  });
}

Replicas* Keeper::replicas_of(JobId job) {
  const Custody* custody = find(job);
  if (custody == nullptr || custody->lead() == nullptr) return nullptr;
  office_.touch(job);
  return &custody->lead()->replicas();
}

void Keeper::on_inventory(const Member& peer, Inventory inventory) {
  if (Replicas* replicas = replicas_of(inventory.job)) {
    replicas->on_inventory(peer, std::move(inventory));
  } else if (inventory.verdict == Verdict::accepted) {
    on_inquiry(peer.id, {{.standing = {.job = inventory.job}, .part = Part::follows}});  // It takes this node to lead.
  }
}

void Keeper::on_pull(NodeId peer, Pull pull) {
  const JobId job = pull.job;
  with(job, [this, peer, pull = std::move(pull)](Custody* custody) mutable {
    custody != nullptr ? custody->on_pull(peer, std::move(pull))
                       : office_.links.send(peer, Pulled{pull.job, pull.session});
  });
}

void Keeper::on_pulled(NodeId peer, Pulled pulled) {
  if (Replicas* replicas = replicas_of(pulled.job)) replicas->on_pulled(peer, std::move(pulled));
}

void Keeper::on_entries(NodeId peer, Entries entries) {
  const JobId job = entries.job;
  with(job, [this, peer, entries = std::move(entries)](Custody* custody) mutable {
    custody != nullptr
        ? custody->on_entries(peer, std::move(entries))
        : office_.links.send(peer, Confirm{.job = entries.job, .session = entries.session, .failed = true});
  });
}

void Keeper::on_confirm(NodeId peer, const Confirm& confirm) {
  if (Replicas* replicas = replicas_of(confirm.job)) replicas->on_confirm(peer, confirm);
}

bool Keeper::grant_copy(const Member& asker, const CopyRequest& request) {
  return std::ranges::any_of(led_, [&](JobId job) {
    Lead* lead = find(job)->lead();
    return lead != nullptr && lead->grant_copy(asker, request);
  });
}

// Peers

void Keeper::on_peer_up(NodeId peer) {
  for (const auto& [job, kept] : kept_) kept.custody->on_peer_up(peer);
  archive_.on_peer_up(peer);
}

void Keeper::on_peer_down(const PeerDown& down) {
  for (const auto& [job, kept] : kept_) kept.custody->on_peer_down(down);
  archive_.on_peer_down(down);
}

void Keeper::on_view_grew() {
  for (const JobId job : led_) office_.touch(job);
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
