#include "overlay/links.hpp"

#include <algorithm>

#include "protocol/codec.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr Duration idle_patience = 90s;  // A ping goes out after a third of the patience.
constexpr Duration idle_lifetime = 60s;
constexpr Duration stranger_lifetime = 10s;
constexpr Duration crossing_time = 5s;        // Links this close together come from both ends dialling at once.
constexpr Duration candidacy = 1s;            // Less than the candidate's own patience.
constexpr Duration catching_up_time = 500ms;  // What a node hears this soon after a stall may have been said before it.
constexpr Duration second_look = 10ms;
constexpr Duration newcomer_age = 1min;  // An older node does not stop on another's word.
constexpr Duration greatest_age = 24h * 365 * 100;
constexpr const char* twin_reason = "two machines have one key, so a home has been copied";

}  // namespace

Links::Links(Context& context, View& view, std::function<Load()> current_load)
    : context_(context),
      view_(view),
      current_load_(std::move(current_load)),
      life_(LifeId{Random(context.random).next()}),
      born_(context.now()) {}

Bytes Links::greeting() const {
  return encode(
      Greeting{.passport = context_.identity.member()->passport, .life = life_, .age = context_.now() - born_});
}

bool Links::trusts(LinkId link) const {
  const Link* state = links_.find(link);
  return state != nullptr && (state->session != nullptr || candidates_.contains(link));
}

Links::Session* Links::find_session(NodeId peer) const {
  const auto* session = sessions_.find(peer);
  return session == nullptr ? nullptr : session->get();
}

Links::Session& Links::session_with(NodeId peer) {
  std::unique_ptr<Session>& session = sessions_[peer];
  if (!session) session = std::make_unique<Session>(Session{peer});
  return *session;
}

bool Links::is_up(NodeId peer) const {
  const Session* session = find_session(peer);
  return session == nullptr ? peer == context_.self() : !session->links.empty();
}

Notice Links::take_notice() {
  Notice notice = std::move(notices_.front());
  notices_.pop_front();
  return notice;
}

void Links::refresh_load() {
  if (const Load load = current_load_(); load != told_load_) {
    told_load_ = load;
    ++load_number_;
  }
}

Hint Links::own_hint() {
  refresh_load();
  const Profile& profile = context_.identity.profile();
  return {context_.self(), profile.boot, profile.revision, load_number_, told_load_, 0s};
}

// Opening

LinkId Links::new_link(Link state) {
  last_link_ = successor(last_link_);
  links_[last_link_] = std::move(state);
  return last_link_;
}

void Links::connect(NodeId peer) {
  if (peer == context_.self() || sessions_.contains(peer)) return;
  Session& session = session_with(peer);
  session.member = view_.member(peer);
  session.up_since = session.last_heard = context_.now();
  dial_next(peer, "it has no known address");
}

void Links::dial_next(NodeId peer, const std::string& reason) {
  Session& session = *sessions_.at(peer);
  session.dialling.reset();
  if (!session.links.empty()) return;
  if (MemberPtr newest = view_.member(peer); newest && newest != session.member) {
    session.member = std::move(newest);
    session.addresses_tried = 0;
  }
  if (!session.member || session.addresses_tried == session.member->profile.addresses.size()) {
    end(peer, cause_of_losing(session), reason);
    return;
  }
  const LinkId link = new_link({.peer = peer, .dialled = true});
  session.dialling = link;
  context_.link_effects.emplace_back(Dial{link, session.member->profile.addresses[session.addresses_tried++]});
}

void Links::on_opened(LinkId link, const ExchangeKey& remote, std::string_view greeting, const std::string& from) {
  if (!links_.contains(link)) return;
  Link& state = links_.at(link);
  const auto hello = decode<Greeting>(greeting);
  if (hello && (hello->version < oldest_protocol_version || hello->oldest_version > protocol_version)) {
    refuse(link, from,
           sprint("protocol versions {} and {} are too far apart; upgrade the older node", hello->version,
                  protocol_version));
    return;
  }
  const MemberPtr member = hello ? context_.passports.check(hello->passport, context_.crypto) : nullptr;
  if (!hello || !member || member->certificate.keys.exchange != remote) {
    refuse(link, from, "the certificate is not valid");
  } else if (member->id == context_.self()) {
    meet_own_key(link, *hello, from);
  } else if (state.peer && (member->id != *state.peer || !context_.identity.shares_pool_with(*member))) {
    refuse(link, from, "another node has this address now", {.idle = true});
  } else if (state.peer || (!state.dialled && context_.identity.shares_pool_with(*member))) {
    consider(link, {member, hello->life, context_.now() - std::clamp<Duration>(hello->age, 0s, greatest_age)}, from);
  } else {
    state.open = true;
    state.stranger = member;
    if (state.dialled) notices_.emplace_back(StrangerNews{link, member});
    context_.agenda.after(stranger_lifetime, [this, link, from] {
      if (links_.contains(link)) refuse(link, from, "it is of another pool, and nothing more was said");
    });
  }
}

void Links::refuse(LinkId link, const std::string& from, const std::string& reason, Goodbye goodbye) {
  context_.log.push_back(sprint("refused the connection with {}: {}", from, reason));
  goodbye.reason = reason;
  transmit(link, std::move(goodbye));
  context_.link_effects.emplace_back(Hangup{link});
  on_closed(link, reason);
}

void Links::meet_own_key(LinkId link, const Greeting& hello, const std::string& from) {
  if (hello.life == life_) {
    refuse(link, from, "both ends are this node");
    return;
  }
  refuse(link, from, twin_reason);
  if (hello.age > context_.now() - born_) context_.link_effects.emplace_back(Hangup{link, true});
}

void Links::consider(LinkId link, Presence presence, const std::string& from) {
  const Instant now = context_.now();
  Link& state = links_.at(link);
  Session* old = is_up(presence.member->id) ? find_session(presence.member->id) : nullptr;
  if (old != nullptr && old->dialling == link) old->dialling.reset();
  if (old == nullptr || (old->life == presence.life && (state.dialled || now - old->up_since <= crossing_time))) {
    admit(link, presence);
    return;
  }
  state.open = true;
  if (old->life != presence.life) send_on(*old, Ping{now});
  candidates_[link] = {std::move(presence), from, now};
  context_.agenda.after(candidacy, [this, link] { admit_candidate(link); });
}

void Links::admit_candidate(LinkId link) {
  const auto entry = candidates_.extract(link);
  if (!entry) return;
  admit(link, entry.mapped().presence);
  for (const Bytes& message : entry.mapped().held) deliver(link, message);
}

// The session has answered a ping, so whoever had come with its key by then is another machine.
void Links::refuse_twins_of(Session& session, Instant asked_at) {
  for (auto next = candidates_.begin(); next != candidates_.end();) {
    const auto& [link, candidate] = *next++;
    const Presence& twin = candidate.presence;
    if (twin.member->id != session.peer || twin.life == session.life || candidate.since > asked_at) continue;
    // The one that started first is told of the other, and takes it from there.
    const bool is_second = twin.born > session.born;
    transmit(is_second ? session.links.front() : link,
             Gossip{.passports = {(is_second ? twin.member : session.member)->passport}}, true);
    refuse(link, sprint("{}, as {}", candidate.from, view_.name_of(session.peer)), twin_reason,
           {.refused = true, .twin = is_second});
  }
}

void Links::admit(LinkId link, const Presence& presence) {
  const MemberPtr& member = presence.member;
  const NodeId peer = member->id;
  const Instant now = context_.now();
  if (is_up(peer) && sessions_.at(peer)->life != presence.life) {
    end(peer, Cause::failed, "it has started again");
  } else if (is_up(peer) && now - sessions_.at(peer)->up_since > crossing_time) {
    end(peer, Cause::neither, "it connected afresh");
  }
  Link& state = links_.at(link);
  state.peer = peer;
  state.open = true;
  Session& session = session_with(peer);
  state.session = &session;
  if (session.dialling == link) session.dialling.reset();
  session.links.push_back(link);
  if (session.links.size() > 1) return;

  view_.met(member);
  session.member = member;
  session.life = presence.life;
  session.born = presence.born;
  session.up_since = session.last_heard = session.last_used = session.last_business = now;
  ping(session);
  for (Message& message : std::exchange(session.unsent, {})) send_on(session, std::move(message));
  check(session);
  notices_.emplace_back(PeerUp{peer});
}

// Talking

void Links::send(NodeId peer, Message message) {
  if (peer == context_.self()) {
    notices_.emplace_back(Delivery{context_.identity.member(), std::move(message)});
    return;
  }
  connect(peer);
  Session* session = find_session(peer);
  if (session == nullptr) return;
  session->last_used = context_.now();
  if (session->links.empty()) {
    session->unsent.push_back(std::move(message));
  } else {
    send_on(*session, std::move(message));
  }
}

void Links::send_on(Session& session, Message&& message) {
  session.last_sent = context_.now();
  transmit(session.links.front(), std::move(message), true);
}

void Links::transmit(LinkId link, Message&& message, bool with_load) {
  const std::size_t kind = message.index();
  if (with_load) refresh_load();
  const Envelope envelope{with_load ? load_number_ : 0, with_load ? told_load_ : Load{}, std::move(message)};
  context_.link_effects.emplace_back(Transmit{link, encode(envelope), kind});
}

void Links::on_message(LinkId link, std::string_view bytes) {
  const auto found = candidates_.find(link);
  if (found == candidates_.end()) {
    deliver(link, bytes);
    return;
  }
  Candidate& candidate = found->second;
  candidate.held.emplace_back(bytes);
  const Session* old = find_session(candidate.presence.member->id);
  if (old != nullptr && old->life != candidate.presence.life) return;
  const auto envelope = decode<Envelope>(bytes);
  envelope&& std::holds_alternative<Goodbye>(envelope->body) ? hang_up(link) : admit_candidate(link);
}

void Links::deliver(LinkId link, std::string_view bytes) {
  const Link* state = links_.find(link);
  if (state == nullptr || !state->open) return;
  auto envelope = decode<Envelope>(bytes);
  if (!envelope) {
    refuse(link, state->peer ? view_.name_of(*state->peer) : "a stranger", "a message was malformed");
  } else if (state->session != nullptr) {
    receive(*state->session, *envelope);
  } else {
    notices_.emplace_back(StrangerNews{link, state->stranger, std::move(envelope->body)});
  }
}

void Links::update_view(Session& session, const Envelope& envelope) {
  session.load_number = envelope.load_number;
  view_.heard(session.peer, session.member, envelope.load_number, envelope.load);
  const Peer* known = view_.find(session.peer);
  if (known != nullptr && known->member != session.member && known->boot == session.member->profile.boot) {
    session.member = known->member;
  }
}

void Links::receive(Session& session, Envelope& envelope) {
  const NodeId peer = session.peer;
  const Instant now = context_.now();
  session.last_heard = now;
  session.pinged_at.reset();
  const bool heartbeat = std::holds_alternative<Ping>(envelope.body) || std::holds_alternative<Pong>(envelope.body);
  if (!heartbeat || envelope.load_number != session.load_number) update_view(session, envelope);

  if (const auto* ping = std::get_if<Ping>(&envelope.body)) {
    if (ping->needed) session.last_used = now;
    send_on(session, Pong{ping->sent});
  } else if (const auto* pong = std::get_if<Pong>(&envelope.body)) {
    const bool sound = pong->sent >= session.up_since && pong->sent <= now;
    if (sound && now - pong->sent < session.round_trip) view_.measured(peer, session.round_trip = now - pong->sent);
    if (sound) refuse_twins_of(session, pong->sent);
  } else if (const auto* goodbye = std::get_if<Goodbye>(&envelope.body)) {
    on_goodbye(session, *goodbye);
  } else {
    session.last_used = now;
    if (!std::holds_alternative<Gossip>(envelope.body)) note_business(session);
    notices_.emplace_back(Delivery{session.member, std::move(envelope.body)});
  }
}

void Links::on_piece(LinkId link) {
  const Link* state = links_.find(link);
  if (state == nullptr || state->session == nullptr) return;
  Session& session = *state->session;
  session.last_heard = context_.now();
  session.pinged_at.reset();
  // The sender's pings are stuck behind its long message, so answer without being asked.
  if (context_.now() - session.last_sent > working_patience / 6) send_on(session, Pong{});
}

// Strangers

LinkId Links::call_stranger(const Address& address) {
  const LinkId link = new_link({.dialled = true});
  context_.link_effects.emplace_back(Dial{link, address});
  return link;
}

void Links::tell_stranger(LinkId link, Message message) {
  if (links_.contains(link)) transmit(link, std::move(message));
}

void Links::dismiss_stranger(LinkId link, const std::string& reason) {
  tell_stranger(link, Goodbye{.reason = reason});
  hang_up(link);
}

// Closing

void Links::hang_up(LinkId link, bool twin) {
  candidates_.erase(link);
  if (links_.erase(link)) context_.link_effects.emplace_back(Hangup{link, twin});
}

void Links::on_goodbye(Session& session, const Goodbye& goodbye) {
  if (goodbye.twin) hang_up(session.links.front(), context_.now() - born_ < newcomer_age);
  if (goodbye.idle && session.links.size() > 1) {
    part_from(session, {.idle = true});  // It may have meant only one of them.
  } else if (goodbye.idle) {
    end(session.peer, Cause::neither, "");
  } else {
    end(session.peer, goodbye.refused ? Cause::failed : Cause::left, printable(goodbye.reason));
  }
}

// A peer that has not been heard from since this node stalled may have given up on it, with good reason.
PeerDown::Cause Links::cause_of_losing(const Session& session) const {
  const Instant woke = context_.agenda.awake_since();
  return session.up_since < woke && session.last_heard < woke + catching_up_time ? Cause::neither : Cause::failed;
}

void Links::on_closed(LinkId link, const std::string& reason) {
  if (!links_.contains(link)) return;
  const Link state = std::move(links_.at(link));
  links_.erase(link);
  if (candidates_.erase(link) > 0) return;
  if (!state.peer) {
    notices_.emplace_back(StrangerNews{.link = link, .reason = reason});
  } else if (state.open) {
    end(*state.peer, cause_of_losing(*state.session), reason);
  } else {
    dial_next(*state.peer, reason);
  }
}

void Links::end(NodeId peer, Cause cause, const std::string& reason) {
  const bool gone = cause != Cause::neither;
  const Session session = std::move(*sessions_.at(peer));
  sessions_.erase(peer);
  for (const LinkId link : session.links) hang_up(link);
  if (session.dialling) hang_up(*session.dialling);
  if (gone && session.member && (!session.links.empty() || view_.find(peer) != nullptr)) {
    context_.log.push_back(sprint("lost {}: {}", printable(session.member->profile.name), reason));
  }
  if (gone || (session.member && session.member->profile.addresses.empty())) view_.lost(peer);
  notices_.emplace_back(PeerDown{peer, cause});
  for (const auto& [link, candidate] : candidates_) {
    if (candidate.presence.member->id == peer)
      context_.agenda.after(0s, [this, waiting = link] { admit_candidate(waiting); });
  }
}

void Links::drop_all(const std::string& reason) {
  while (!candidates_.empty()) hang_up(candidates_.begin()->first);
  for (const NodeId peer : sessions_.sorted_keys()) {
    part_from(*sessions_.at(peer), {.reason = reason});
  }
}

// On every link, or the closing of a second could overtake the goodbye and pass for a crash.
void Links::part_from(Session& session, const Goodbye& goodbye, Cause cause) {
  for (const LinkId link : session.links) transmit(link, goodbye, true);
  end(session.peer, cause, goodbye.reason);
}

// Liveness

void Links::watch(NodeId peer) {
  if (peer == context_.self()) return;
  if (watches_[peer]++ == 0) connect(peer);
  Session* session = find_session(peer);
  if (session == nullptr || session->links.empty()) return;
  note_business(*session);
}

void Links::note_business(Session& session) {
  // A ping that is out gets its time once more, and no further, or a dead peer that is kept busy would live on.
  if (!session.pinged_at || session.last_business <= *session.pinged_at) session.last_business = context_.now();
  if (watches_.contains(session.peer)) check_at(session, context_.now() + (working_patience / 3));
}

void Links::unwatch(NodeId peer) {
  if (peer != context_.self() && --watches_.at(peer) == 0) watches_.erase(peer);
}

void Links::ping(Session& session) {
  session.pinged_at = context_.now();
  session.overdue = false;
  send_on(session, Ping{context_.now(), needs(session.peer)});
}

void Links::check_at(Session& session, Instant when) {
  if (session.check_at && *session.check_at <= when) return;
  session.check_at = when;
  // By its link's number, since that and `this` are all that fits in a std::function without allocating.
  context_.agenda.at(when, [this, link = session.links.front()] {
    const Link* state = links_.find(link);
    if (state == nullptr || state->session->check_at.value_or(Instant::max()) > context_.now()) return;
    state->session->check_at.reset();
    check(*state->session);
  });
}

Duration Links::patience_with(const Session& session) const {
  if (!watches_.contains(session.peer)) return idle_patience;
  const Duration without_business = session.pinged_at.value_or(session.last_heard) - session.last_business;
  return std::clamp(without_business / 2, working_patience, longest_working_patience);
}

void Links::check(Session& session) {
  const NodeId peer = session.peer;
  const Instant now = context_.now();
  if (needs(peer)) session.last_used = now;
  if (now - session.last_used >= idle_lifetime) {
    part_from(session, {.idle = true});
    return;
  }
  const Duration quiet = patience_with(session) / 3;
  // One end of a link pings a little early, or both would, at the same moment.
  const Duration lead = peer < context_.self() ? quiet / 8 : 0s;
  if (!session.pinged_at && now - session.last_heard >= quiet - lead - (quiet / 16)) ping(session);
  if (!session.pinged_at) {
    check_at(session, session.last_heard + quiet - lead);
    return;
  }
  const Instant deadline =
      std::max({*session.pinged_at, session.last_business, context_.agenda.awake_since()}) + (2 * quiet);
  if (now < deadline) {
    check_at(session, std::min(deadline, now + quiet - lead));
  } else if (now > deadline && !std::exchange(session.overdue, true)) {
    check_at(session, now + second_look);  // This node is late, so the answer may be waiting for the host to read it.
  } else {
    // If it was only stalled, it will find this, and know that the fault was not this node's.
    part_from(session, {.idle = true, .reason = "it went silent"}, cause_of_losing(session));
  }
}

}  // namespace potluck
