#include "node/core/errands.hpp"

#include <algorithm>

#include "node/core/briefing.hpp"

// NOLINTBEGIN(misc-no-recursion): each candidate is tried once, and there are few.
namespace potluck {
namespace {

Refusal unknown_request() { return {"the node does not know this request; it may be of an older release"}; }

}  // namespace

void sort_by_authority(std::vector<Sighting>& sightings) {
  std::ranges::stable_sort(sightings, std::greater(), [](const Sighting& each) {
    return std::tuple(each.standing.job, each.standing.rank(), each.part == Part::leads, each.status.over(),
                      each.standing.version.revision, each.status.ended());
  });
}

void Errands::run(Request request, Respond respond) {
  const std::optional<JobId> job = job_of(request);
  if (!job) {
    respond(unknown_request());
    return;
  }
  const NodeId self = office_.self();
  try_next(std::make_shared<Errand>(
      Errand{*job, std::move(request.body), std::move(respond), {request.lead.value_or(self), self}}));
}

void Errands::try_next(const ErrandPtr& errand) {
  for (; !errand->candidates.empty(); errand->candidates.pop_front()) {
    const NodeId node = errand->candidates.front();
    if ((!office_.links.is_up(node) && office_.view.find(node) == nullptr) || !errand->tried.insert(node).second)
      continue;
    if (node == office_.self()) {
      jobs_.serve(errand->job, errand->request,
                  [this, errand](Reply::Body reply) { on_reply(errand, std::move(reply)); });
    } else {
      const RequestId id = office_.context.new_request();
      forwarded_.try_emplace(id, office_.links, node, errand);
      office_.links.send(node, Forward{id, {errand->request}});
    }
    return;
  }
  std::exchange(errand->asked_pool, true) ? errand->respond(Refusal{errand->reason, true}) : ask_pool(errand);
}

void Errands::ask_pool(const ErrandPtr& errand) {
  office_.waves.ask(JobRange{errand->job, errand->job}, [this, errand](Survey survey) {
    learn_keepers(survey.keepers, office_.view);
    sort_by_authority(survey.sightings);
    for (const Sighting& sighting : survey.sightings) {
      // It has just answered, whatever this node thought of it.
      if (const MemberPtr keeper = office_.view.member(sighting.status.lead)) office_.view.met(keeper);
      errand->candidates.push_back(sighting.status.lead);
    }
    try_next(errand);
  });
}

void Errands::on_reply(const ErrandPtr& errand, Reply::Body reply) {
  const auto* refusal = std::get_if<Refusal>(&reply);
  if (refusal == nullptr || !refusal->passing) {
    errand->respond(std::move(reply));
    return;
  }
  if (refusal->reason.size() > errand->reason.size()) errand->reason = refusal->reason;  // The most telling.
  errand->candidates.insert(errand->candidates.end(), refusal->keepers.begin(), refusal->keepers.end());
  try_next(errand);
}

void Errands::on_forward(NodeId peer, Forward forward) {
  const Respond respond = [this, peer, id = forward.id](Reply::Body reply) {
    if (office_.links.is_up(peer)) office_.links.send(peer, Answer{id, {std::move(reply)}});
  };
  const std::optional<JobId> job = job_of(forward.request);
  job ? jobs_.serve(*job, std::move(forward.request.body), respond) : respond(unknown_request());
}

void Errands::on_answer(NodeId peer, Answer answer) {
  const auto found = forwarded_.find(answer.id);
  if (found == forwarded_.end() || found->second.to != peer) return;
  const ErrandPtr errand = std::move(found->second.errand);
  forwarded_.erase(found);
  on_reply(errand, std::move(answer.reply.body));
}

void Errands::on_peer_down(NodeId peer) {
  std::vector<RequestId> failed;
  for (const auto& [id, forwarded] : forwarded_) {
    if (forwarded.to == peer) failed.push_back(id);
  }
  for (const RequestId id : failed) on_answer(peer, {id, {Refusal{.passing = true}}});
}

}  // namespace potluck
// NOLINTEND(misc-no-recursion)
