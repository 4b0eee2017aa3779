#include "overlay/gossiper.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {
namespace {

constexpr Duration news_delay = 10ms;  // Gathers a burst of arrivals into one message.
constexpr Duration shortest_interval = 500ms;
constexpr Duration longest_interval = 64s;
constexpr std::size_t hints_per_round = 24;

}  // namespace

Gossiper::Gossiper(Context& context, View& view, Links& links, Neighbours& neighbours)
    : context_(context), view_(view), links_(links), neighbours_(neighbours) {}

bool Gossiper::on_gossip(NodeId peer, const Gossip& gossip) {
  for (const Passport& passport : gossip.passports) {
    if (const MemberPtr member = view_.check(passport)) view_.learn(member, false);
  }
  Gossip answer;
  for (const NodeId node : std::span(gossip.wanted).first(std::min(gossip.wanted.size(), limits::view + 1))) {
    if (const MemberPtr member = view_.member(node)) answer.passports.push_back(member->passport);
    if (const Peer* known = view_.find(node)) answer.hints.push_back(view_.hint_of(*known));
  }
  if (!gossip.wanted.empty()) answer.hints.push_back(links_.own_hint());
  if (!gossip.wanted.empty()) links_.send(peer, std::move(answer));
  return on_hints(peer, gossip.hints) && !gossip.hints.empty();
}

bool Gossiper::on_hints(NodeId peer, const std::vector<Hint>& hints) {
  Gossip question;
  for (const Hint& hint : hints) {
    if (!view_.merge(hint)) question.wanted.push_back(hint.node);
  }
  if (question.wanted.empty()) return true;
  links_.send(peer, std::move(question));
  return false;
}

void Gossiper::introduce(NodeId peer) { links_.send(peer, freshest_hints(limits::view)); }

void Gossiper::announce(const MemberPtr& member) {
  if (news_.empty()) context_.agenda.after(news_delay, [this] { send_news(); });
  news_.push_back(member->passport);
}

void Gossiper::send_news() {
  const Gossip gossip{.passports = std::exchange(news_, {})};
  for (const NodeId neighbour : neighbours_.all()) links_.send(neighbour, gossip);
}

bool Gossiper::settle() {
  const std::vector<MemberPtr> arrivals = view_.take_arrivals();
  for (const MemberPtr& member : arrivals) announce(member);
  if (!arrivals.empty()) neighbours_.top_up();

  const Load load = links_.own_hint().load;
  const bool stirred = view_.take_stirred() || differs_in_kind(std::exchange(gossiped_load_, load), load);
  if ((stirred || !round_at_) && !neighbours_.all().empty()) schedule_round(shortest_interval);
  return !arrivals.empty();
}

void Gossiper::schedule_round(Duration interval) {
  interval_ = interval;
  context_.agenda.no_later_than(context_.now() + interval, round_at_, [this] { round(); });
}

void Gossiper::round() {
  const std::set<NodeId>& neighbours = neighbours_.all();
  if (neighbours.empty()) return;
  const auto next = neighbours.upper_bound(last_partner_);
  last_partner_ = next == neighbours.end() ? *neighbours.begin() : *next;
  links_.send(last_partner_, freshest_hints(hints_per_round));
  neighbours_.top_up();  // Round trips measured since may have shown who is far.
  schedule_round(std::min(2 * interval_, longest_interval));
}

// Mostly the freshest, and a few others, so that every node is heard of in the end.
Gossip Gossiper::freshest_hints(std::size_t count) {
  Gossip gossip;
  for (const Peer& peer : view_.peers()) gossip.hints.push_back(view_.hint_of(peer));
  if (gossip.hints.size() > count) {
    std::ranges::stable_sort(gossip.hints, {}, &Hint::age);
    for (std::size_t index = count - (count / 4); index < count; ++index) {
      std::swap(gossip.hints[index], gossip.hints[index + context_.random.below(gossip.hints.size() - index)]);
    }
    gossip.hints.resize(count);
  }
  gossip.hints.push_back(links_.own_hint());
  return gossip;
}

}  // namespace potluck
