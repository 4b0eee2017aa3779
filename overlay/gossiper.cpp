#include "overlay/gossiper.hpp"

#include <algorithm>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr Duration news_delay = 10ms;  // Gathers a burst of arrivals into one message.
constexpr Duration answering_time = 400ms;
constexpr Duration shortest_interval = 500ms;
constexpr Duration longest_interval = 64s;
constexpr Duration sustained_interval = 30s;
constexpr Duration outranking_delay = 5s;  // Time for the second of two twins to stop.
constexpr int quick_rounds = 12;           // That a calm spell saves up.
constexpr std::size_t hints_per_round = 24;

}  // namespace

Gossiper::Gossiper(Context& context, View& view, Links& links, Neighbours& neighbours)
    : context_(context), view_(view), links_(links), neighbours_(neighbours) {}

bool Gossiper::on_gossip(NodeId peer, const Gossip& gossip) {
  for (const Passport& passport : gossip.passports) {
    if (const MemberPtr member = view_.check(passport)) {
      member->id == context_.self() ? on_own_key(member) : view_.learn(member, false);
    }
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
    if (view_.merge(hint) || (asked_for_.size() >= view_.room() && !view_.member(hint.node))) continue;
    if (asked_for_.empty()) context_.agenda.after(answering_time, [this] { asked_for_.clear(); });
    if (asked_for_.insert(hint.node).second) question.wanted.push_back(hint.node);
  }
  if (question.wanted.empty()) return true;
  links_.send(peer, std::move(question));
  return false;
}

// A profile that this life did not sign, and that the pool prefers, would send this node's callers elsewhere.
void Gossiper::on_own_key(const MemberPtr& other) {
  const Member& own = *context_.identity.member();
  const bool is_own = other->passport.profile.body == own.passport.profile.body;
  if (is_own || version_of(other->profile) < version_of(own.profile) || std::exchange(outranking_, true)) return;
  if (other->profile.boot != own.profile.boot || other->profile.addresses != own.profile.addresses) {
    const std::vector<Address>& addresses = other->profile.addresses;
    context_.log.push_back(sprint("this node's key has also been in use {}; was its home copied, or restored?",
                                  addresses.empty() ? "elsewhere" : "at " + printable(to_string(addresses.front()))));
    for (const Address& address : addresses) links_.call_stranger(address);  // If both live, the second then stops.
  }
  context_.agenda.after(outranking_delay, [this, other] {
    outranking_ = false;
    context_.identity.outrank(other->profile);
    announce(context_.identity.member());
  });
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

bool Gossiper::settle(const Load& load) {
  const std::vector<MemberPtr> arrivals = view_.take_arrivals();
  // Where views are nearly full, each holds a different part of the pool, and hints tell who needs a profile.
  if (view_.room() > limits::view / 8) {
    for (const MemberPtr& member : arrivals) announce(member);
  }
  if (!arrivals.empty()) neighbours_.top_up();

  const bool stirred = view_.take_stirred() || differs_in_kind(std::exchange(gossiped_load_, load), load);
  if ((stirred || !round_at_) && !neighbours_.all().empty()) schedule_round(shortest_interval);
  return !arrivals.empty();
}

void Gossiper::schedule_round(Duration interval) {
  interval_ = interval;
  const Instant affordable = paid_until_ - (quick_rounds * sustained_interval);
  context_.agenda.no_later_than(std::max(context_.now() + interval, affordable), round_at_, [this] { round(); });
}

void Gossiper::round() {
  const NodeSet& neighbours = neighbours_.all();
  if (neighbours.empty()) return;
  paid_until_ = std::max(paid_until_, context_.now()) + sustained_interval;
  const auto next = neighbours.upper_bound(last_partner_);
  last_partner_ = next == neighbours.end() ? *neighbours.begin() : *next;
  links_.send(last_partner_, freshest_hints(hints_per_round));
  neighbours_.top_up();  // Round trips measured since may have shown who is far.
  schedule_round(std::min(2 * interval_, longest_interval));
}

// Mostly those that changed last, and a few others, so that every node is heard of in the end.
Gossip Gossiper::freshest_hints(std::size_t count) {
  const std::span<const Peer> peers = view_.peers();
  Gossip gossip;
  gossip.hints.reserve(std::min(count, peers.size()) + 1);
  const auto add = [&](const Peer* peer) {
    if (peer != nullptr && std::ranges::find(gossip.hints, peer->id, &Hint::node) == gossip.hints.end()) {
      gossip.hints.push_back(view_.hint_of(*peer));
    }
  };
  if (peers.size() <= count) {
    for (const Peer& peer : peers) gossip.hints.push_back(view_.hint_of(peer));
  } else {
    for (const NodeId node : view_.lately_changed()) add(view_.find(node));
    const std::size_t first = context_.random.below(peers.size());
    for (std::size_t step = 0; gossip.hints.size() < count; ++step) add(&peers[(first + step) % peers.size()]);
  }
  gossip.hints.push_back(links_.own_hint());
  return gossip;
}

}  // namespace potluck
