#include "node/core/pool_desk.hpp"

#include <algorithm>
#include <numeric>

#include "node/core/briefing.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr Duration longest_reclaiming_pause = 24h;

NodeStatus node_status(const Member& member, const Load& load, bool gone) {
  return {member.id, member.certificate.role, member.profile, load, gone};
}

bool is_authority(const Sighting& sighting) { return sighting.part == Part::leads || sighting.status.over(); }

}  // namespace

NodeStatus PoolDesk::own_status() {
  return node_status(*office_.context.identity.member(), office_.links.own_hint().load, false);
}

void PoolDesk::answer_wave(const std::optional<JobRange>& jobs, Waves::Deliver deliver) {
  if (!jobs) {
    deliver({.nodes = {own_status()}});
    return;
  }
  jobs_.list({*jobs, limits::jobs_listed_per_peer}, [this, deliver = std::move(deliver)](std::vector<Sighting> found) {
    Survey survey{.sightings = std::move(found)};
    if (!survey.sightings.empty()) survey.keepers.push_back(office_.context.identity.member()->passport);
    deliver(std::move(survey));
  });
}

void PoolDesk::list_nodes(Respond respond) {
  office_.waves.ask(std::nullopt, [this, respond = std::move(respond)](Survey survey) {
    survey.nodes.push_back(own_status());
    std::set<NodeId> listed;
    std::erase_if(survey.nodes, [&listed](const NodeStatus& node) { return !listed.insert(node.id).second; });
    for (const Peer& peer : office_.view.peers()) {
      if (!listed.contains(peer.id)) survey.nodes.push_back(node_status(*peer.member, {}, true));
    }
    for (const auto& [id, gone] : office_.view.gone()) {
      if (!listed.contains(id)) survey.nodes.push_back(node_status(*gone.peer.member, {}, true));
    }
    respond(std::move(survey));
  });
}

void PoolDesk::find_jobs(const request::FindJobs& request, const Respond& respond) {
  const bool latest = request.scope == request::Scope::latest;
  jobs_.list({request.range, latest ? 1 : UINT32_MAX, latest}, [this, request, respond](std::vector<Sighting> own) {
    const bool any = std::ranges::any_of(own, [](const Sighting& each) { return !each.standing.removed; });
    if (request.scope == request::Scope::pool || (request.scope == request::Scope::nearest && !any)) {
      find_in_pool(request.range, std::move(own), respond);
    } else if (own.size() != 1 || is_authority(own.front())) {
      respond(digest(std::move(own)));
    } else {
      errands_.run({request::Follow{own.front().standing.job, request::Order::task}},
                   [respond, known = own.front().status](const Reply::Body& reply) {
                     const auto* progress = std::get_if<Progress>(&reply);
                     const auto* refusal = std::get_if<Refusal>(&reply);
                     const bool removed = refusal != nullptr && !refusal->passing;
                     respond(removed ? Survey{} : Survey{.jobs = {progress != nullptr ? progress->status : known}});
                   });
    }
  });
}

void PoolDesk::find_in_pool(const JobRange& range, std::vector<Sighting> own, Respond respond) {
  office_.waves.ask(range, [this, respond = std::move(respond), own = std::move(own)](Survey survey) {
    learn_keepers(survey.keepers, office_.view);
    survey.sightings.insert(survey.sightings.begin(), own.begin(), own.end());
    respond(digest(std::move(survey.sightings)));
  });
}

// One status for each job. Copies that are out of date are told so.
Survey PoolDesk::digest(std::vector<Sighting> sightings) {
  sort_by_authority(sightings);
  Survey survey;
  const Standing* best = nullptr;
  for (Sighting& sighting : sightings) {
    if (best == nullptr || best->job != sighting.standing.job) {
      best = &sighting.standing;
      if (!best->removed) survey.jobs.push_back(std::move(sighting.status));
    } else if (is_authority(sighting) && sighting.standing.rank() < best->rank() &&
               sighting.standing.recency() < best->recency()) {
      office_.links.send(sighting.status.lead, Roster{*best});
    }
  }
  return survey;
}

void PoolDesk::fetch(ClientId client, NodeId source, const request::Fetch& request, Respond respond) {
  if (borrowed_[client].insert(request.job).second) office_.files.retain(request.job);
  office_.files.fetch(request.job, source, request.blobs, [this, source, respond = std::move(respond)](bool fetched) {
    const bool passing = !office_.links.is_up(source);
    respond(fetched ? Reply::Body(Done{})
                    : Refusal{sprint("cannot fetch the job's files from {}", office_.view.name_of(source)), passing});
  });
}

void PoolDesk::on_client_gone(ClientId client) {
  if (const auto entry = borrowed_.extract(client)) {
    for (const JobId job : entry.mapped()) office_.files.release(job);
  }
}

// NOLINTBEGIN(misc-no-recursion): called back, never nested.
void PoolDesk::reclaim_jobs(Duration pause) {
  reclaiming_ = pause <= longest_reclaiming_pause;
  if (!reclaiming_) return;
  office_.context.agenda.after(pause, [this, pause] {
    reclaim_jobs(4 * pause);
    reclaim(every_job());
  });
}

void PoolDesk::reclaim(const JobRange& range) {
  office_.waves.ask(range, [this, range](Survey survey) {
    // An answer that is full may have left some out.
    std::map<NodeId, std::uint32_t> counts;
    const auto fills_answer = [&counts](const Sighting& each) {
      return ++counts[each.status.lead] == limits::jobs_listed_per_peer;
    };
    if (range.first < range.last && std::ranges::any_of(survey.sightings, fills_answer)) {
      const JobId middle{std::midpoint(std::to_underlying(range.first), std::to_underlying(range.last))};
      reclaim({range.first, middle});
      reclaim({successor(middle), range.last});
      return;
    }
    learn_keepers(survey.keepers, office_.view);
    sort_by_authority(survey.sightings);
    const auto repeats =
        std::ranges::unique(survey.sightings, {}, [](const Sighting& each) { return each.standing.job; });
    survey.sightings.erase(repeats.begin(), repeats.end());
    std::ranges::sort(survey.sightings, {}, [](const Sighting& each) { return each.status.submitted; });
    for (const Sighting& sighting : survey.sightings) {
      const Standing& standing = sighting.standing;
      if (standing.removed || (standing.origin != office_.self() && !standing.seats(office_.self()))) continue;
      jobs_.list({{standing.job, standing.job}, 1},
                 [this, keeper = sighting.status.lead, job = standing.job](const auto& own) {
                   if (own.empty())
                     office_.links.send(keeper, Inquiry{{.standing = {.job = job}, .part = Part::seeks}});
                 });
    }
  });
}
// NOLINTEND(misc-no-recursion)

}  // namespace potluck
