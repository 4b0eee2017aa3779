#include "node/core/pool_desk.hpp"

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

NodeStatus status_of(const Member& member, const Load& load, bool gone) {
  return {member.id, member.certificate.role, member.profile, load, gone};
}

}  // namespace

PoolDesk::PoolDesk(Context& context, View& view, Links& links, const Neighbours& neighbours, FileExchange& files,
                   JobDesk& jobs)
    : context_(context),
      view_(view),
      links_(links),
      files_(files),
      jobs_(jobs),
      waves_(context, links, neighbours, [this](const std::optional<JobRange>& range, Waves::Deliver deliver) {
        answer_wave(range, std::move(deliver));
      }) {}

NodeStatus PoolDesk::own_status() { return status_of(*context_.identity.member(), links_.own_hint().load, false); }

void PoolDesk::answer_wave(const std::optional<JobRange>& jobs, Waves::Deliver deliver) {
  if (!jobs) {
    deliver({.nodes = {own_status()}});
    return;
  }
  jobs_.list(*jobs, limits::jobs_listed_per_peer, [this, deliver = std::move(deliver)](std::vector<JobStatus> found) {
    Survey survey{.jobs = std::move(found)};
    if (!survey.jobs.empty()) survey.leads.push_back(context_.identity.member()->passport);
    deliver(std::move(survey));
  });
}

void PoolDesk::list_nodes(Respond respond) {
  waves_.ask(std::nullopt, [this, respond = std::move(respond)](Survey survey) {
    survey.nodes.push_back(own_status());
    std::set<NodeId> listed;
    std::erase_if(survey.nodes, [&listed](const NodeStatus& node) { return !listed.insert(node.id).second; });
    for (const Peer& peer : view_.peers()) {
      if (!listed.contains(peer.id)) survey.nodes.push_back(status_of(*peer.member, {}, true));
    }
    for (const auto& [id, gone] : view_.gone()) {
      if (!listed.contains(id)) survey.nodes.push_back(status_of(*gone.peer.member, {}, true));
    }
    respond(std::move(survey));
  });
}

void PoolDesk::find_jobs(const request::FindJobs& request, Respond respond) {
  const std::uint32_t limit = request.scope == request::Scope::latest ? 1 : UINT32_MAX;
  jobs_.list(request.range, limit, [this, request, respond = std::move(respond)](std::vector<JobStatus> own) {
    if (request.scope == request::Scope::latest || (request.scope == request::Scope::nearest && !own.empty())) {
      respond(Survey{.jobs = std::move(own)});
      return;
    }
    waves_.ask(request.range, [this, respond, own = std::move(own)](Survey survey) {
      for (const Passport& passport : std::exchange(survey.leads, {})) {
        if (const MemberPtr lead = view_.check(passport)) view_.learn(lead, true);
      }
      survey.jobs.insert(survey.jobs.end(), own.begin(), own.end());
      respond(std::move(survey));
    });
  });
}

void PoolDesk::ask_lead(Request request, Respond respond) {
  if (const NodeId lead = request.lead.value_or(context_.self()); lead != context_.self()) {
    const RequestId id = context_.new_request();
    forwarded_[id] = {lead, std::move(respond)};
    links_.watch(lead);
    links_.send(lead, Forward{id, std::move(request)});
  } else if (const auto* describe = std::get_if<request::Describe>(&request.body)) {
    jobs_.describe(describe->job, std::move(respond));
  } else if (const auto* follow = std::get_if<request::Follow>(&request.body)) {
    jobs_.follow(*follow, std::move(respond));
  } else if (const auto* cancel = std::get_if<request::Cancel>(&request.body)) {
    jobs_.cancel(cancel->job, respond);
  } else {
    respond(Refusal{"the node does not know this request; it may be of an older release"});
  }
}

void PoolDesk::fetch(ClientId client, NodeId lead, const request::Fetch& request, Respond respond) {
  if (borrowed_[client].insert(request.job).second) files_.retain(request.job, lead);
  files_.fetch(request.job, lead, request.blobs, [this, lead, respond = std::move(respond)](bool fetched) {
    respond(fetched ? Reply::Body(Done{})
                    : Refusal{sprint("cannot fetch the job's files from {}", view_.name_of(lead))});
  });
}

void PoolDesk::on_forward(NodeId peer, Forward forward) {
  forward.request.lead.reset();
  ask_lead(std::move(forward.request),
           [this, peer, id = forward.id](Reply::Body reply) { links_.send(peer, Answer{id, {std::move(reply)}}); });
}

void PoolDesk::on_answer(NodeId peer, Answer answer) {
  const auto found = forwarded_.find(answer.id);
  if (found == forwarded_.end() || found->second.lead != peer) return;
  links_.unwatch(peer);
  forwarded_.extract(found).mapped().respond(std::move(answer.reply.body));
}

void PoolDesk::on_peer_down(NodeId peer) {
  waves_.on_peer_down(peer);
  for (auto entry = forwarded_.begin(); entry != forwarded_.end();)
    on_answer(peer, {(entry++)->first, {out_of_reach(peer)}});
}

Refusal PoolDesk::out_of_reach(NodeId lead) {
  return {sprint("cannot reach {}, which keeps the job; try again when it is back", view_.name_of(lead))};
}

void PoolDesk::on_client_gone(ClientId client) {
  if (const auto entry = borrowed_.extract(client)) {
    for (const JobId job : entry.mapped()) files_.release(job);
  }
}

}  // namespace potluck
