#include "overlay/waves.hpp"

#include <algorithm>
#include <iterator>

namespace potluck {
namespace {

constexpr Duration wave_budget = 3s;

}  // namespace

Waves::Waves(Context& context, Links& links, const Neighbours& neighbours, Answerer answerer)
    : context_(context), links_(links), neighbours_(neighbours), answerer_(std::move(answerer)) {}

void Waves::announce(RosterPtr news, Deliver then) { start({.news = std::move(news)}, std::move(then)); }

void Waves::summon(NodeId node) { start({.summons = Summons{node, context_.identity.member()->passport}}, nullptr); }

void Waves::start(Wave wave, Deliver deliver) {
  wave.id = context_.new_request();
  wave.budget = wave_budget;
  spread(wave, context_.self(), std::move(deliver));
  on_echo(context_.self(), {wave.id});
}

void Waves::on_wave(NodeId peer, const Wave& wave) {
  if (gatherings_.contains(wave.id)) {
    links_.send(peer, Echo{wave.id});
    return;
  }
  spread(wave, peer, [this, peer, id = wave.id](Survey survey) { links_.send(peer, Echo{id, std::move(survey)}); });
  answerer_(wave, [this, id = wave.id](Survey own) { on_echo(context_.self(), {id, std::move(own)}); });
}

void Waves::spread(const Wave& wave, NodeId parent, Deliver deliver) {
  const Duration budget = std::clamp<Duration>(wave.budget, 0s, wave_budget);
  Gathering& gathering = gatherings_[wave.id];
  gathering.deliver = std::move(deliver);
  gathering.awaited = neighbours_.all();
  gathering.awaited.erase(parent);
  // Each hop has less time than the one before, so that it answers before its parent gives up.
  for (const NodeId peer : gathering.awaited)
    links_.send(peer, Wave{wave.id, budget * 7 / 8, wave.jobs, wave.news, wave.summons});
  gathering.awaited.insert(context_.self());
  context_.agenda.after(budget, [this, id = wave.id] { finish(gatherings_.at(id)); });
  context_.agenda.after(2 * wave_budget, [this, id = wave.id] { gatherings_.erase(id); });
}

void Waves::on_echo(NodeId peer, Echo echo) {
  const auto found = gatherings_.find(echo.id);
  if (found == gatherings_.end() || found->second.awaited.erase(peer) == 0) return;
  Gathering& gathering = found->second;
  std::ranges::move(echo.survey.nodes, std::back_inserter(gathering.survey.nodes));
  std::ranges::move(echo.survey.sightings, std::back_inserter(gathering.survey.sightings));
  std::ranges::move(echo.survey.keepers, std::back_inserter(gathering.survey.keepers));
  if (gathering.awaited.empty()) finish(gathering);
}

void Waves::on_peer_down(NodeId peer) {
  for (const auto& [id, gathering] : gatherings_) on_echo(peer, {id});
}

void Waves::finish(Gathering& gathering) {
  gathering.awaited.clear();
  if (gathering.deliver) std::exchange(gathering.deliver, nullptr)(std::move(gathering.survey));
}

}  // namespace potluck
