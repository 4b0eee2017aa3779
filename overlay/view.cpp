#include "overlay/view.hpp"

#include <algorithm>
#include <tuple>

#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr Duration near_round_trip = 10ms;
constexpr Duration first_back_off = 500ms;
constexpr std::size_t remembered_changes = 20;
constexpr std::size_t far_places = limits::view / 8;  // Never given up to near peers.

}  // namespace

bool differs_in_kind(const Load& one, const Load& other) {
  const auto kind = [](const Load& load) { return std::tuple(load.spare > 0, load.surplus > 0, load.leading > 0); };
  return kind(one) != kind(other);
}

const Peer* View::find(NodeId node) const {
  const std::uint32_t* position = index_.find(node);
  return position == nullptr ? nullptr : &live_[*position];
}

Peer* View::edit(NodeId node) {
  const std::uint32_t* position = index_.find(node);
  return position == nullptr ? nullptr : &live_[*position];
}

std::size_t View::room() const { return limits::view - live_.size(); }

MemberPtr View::member(NodeId node) {
  if (const Peer* peer = find(node)) return peer->member;
  if (node == context_.self()) return context_.identity.member();
  const auto found = gone_.find(node);
  return found == gone_.end() ? nullptr : found->second.peer.member;
}

bool View::has_no_port(NodeId node) {
  const MemberPtr known = member(node);
  return known && known->profile.addresses.empty();
}

std::string View::name_of(NodeId node) {
  const MemberPtr known = member(node);
  return known ? printable(known->profile.name) : to_string(node);
}

MemberPtr View::check(const Passport& passport) {
  MemberPtr checked = context_.passports.check(passport, context_.crypto);
  return checked && context_.identity.shares_pool_with(*checked) ? checked : nullptr;
}

void View::learn(const MemberPtr& member, bool needed) {
  if (member->id == context_.self()) return;
  const MemberPtr known = this->member(member->id);
  if (known && version_of(known->profile) >= version_of(member->profile)) return;
  if (!known && !needed && live_.size() >= limits::view) return;
  ++changes_;
  arrivals_.push_back(member);
  moved_ = moved_ || (known && known->profile.addresses != member->profile.addresses);
  if (Peer* peer = edit(member->id)) {
    if (known->profile.boot != member->profile.boot) set_load(*peer, 0, {.spare = member->profile.slots});
    peer->load_number = 0;  // A profile that outranks a twin's has its boot number, and not its count.
    peer->member = member;
    study_profile(*peer);
    return;
  }
  gone_.erase(member->id);
  insert({.id = member->id, .member = member, .load = {.spare = member->profile.slots}, .heard_at = context_.now()});
  if (member->profile.addresses.empty()) lost(member->id);  // Of no use until it calls.
}

bool View::merge(const Hint& hint) {
  if (hint.node == context_.self()) return version_of(hint) <= version_of(context_.identity.profile());
  Peer* peer = edit(hint.node);
  const auto lost = peer == nullptr ? gone_.find(hint.node) : gone_.end();
  if (peer == nullptr && lost == gone_.end()) return live_.size() >= limits::view;
  const Peer& known = peer != nullptr ? *peer : lost->second.peer;
  if (version_of(hint) != version_of(known)) return version_of(hint) < version_of(known);

  const Instant heard_at = context_.now() - std::clamp<Duration>(hint.age, 0s, 24h);
  if (peer == nullptr) {
    const Gone& gone = lost->second;
    const bool spoke_since = heard_at > gone.since && hint.load_number > gone.peer.load_number;
    if (!spoke_since || known.member->profile.addresses.empty()) return true;
    peer = &revive(hint.node);
  }
  if (hint.load_number > peer->load_number) {
    set_load(*peer, hint.load_number, hint.load);
    peer->heard_at = std::max(peer->heard_at, heard_at);
  }
  return true;
}

void View::met(const MemberPtr& member) {
  learn(member, true);
  if (gone_.contains(member->id)) revive(member->id);
}

void View::heard(NodeId node, const MemberPtr& member, std::uint64_t load_number, const Load& load) {
  // A lead hears from more holders than fit. Making room for each would turn the whole view over all the time.
  if (!index_.contains(node) && (live_.size() < limits::view || gone_.contains(node))) met(member);
  Peer* peer = edit(node);
  if (peer == nullptr || load_number < peer->load_number) return;
  set_load(*peer, load_number, load);
  peer->heard_at = context_.now();
}

void View::measured(NodeId node, Duration round_trip) {
  Peer* peer = edit(node);
  if (peer == nullptr || peer->round_trip.value_or(Duration::max()) <= round_trip) return;
  peer->round_trip = round_trip;
  const bool was_near = peer->near;
  study_profile(*peer);
  if (peer->near != was_near) ++changes_;
}

void View::set_neighbour(NodeId node, bool neighbour) {
  if (Peer* peer = edit(node); peer != nullptr && std::exchange(peer->neighbour, neighbour) != neighbour) ++changes_;
}

void View::assume_busy(NodeId node) {
  if (Peer* peer = edit(node)) peer->load.spare = 0;
}

void View::lost(NodeId node) {
  if (find(node) == nullptr) return;
  if (gone_.size() >= limits::view) {
    gone_.erase(std::ranges::min_element(gone_, {}, [](const auto& entry) { return entry.second.since; }));
  }
  Peer peer = remove(node);
  peer.neighbour = false;
  gone_[node] = {std::move(peer), context_.now(), context_.now() + first_back_off, first_back_off};
}

void View::clear() {
  ++changes_;
  live_.clear();
  index_.clear();
  gone_.clear();
  arrivals_.clear();
}

std::vector<Passport> View::worth_remembering() const {
  std::vector<Passport> passports;
  const auto remember = [&passports](const Peer& peer) {
    if (passports.size() < limits::remembered_peers) passports.push_back(peer.member->passport);
  };
  for (const bool neighbours : {true, false}) {
    for (const Peer& peer : live_) {
      if (peer.neighbour == neighbours) remember(peer);
    }
  }
  for (const auto& [id, gone] : gone_) remember(gone.peer);
  return passports;
}

Hint View::hint_of(const Peer& peer) const {
  return {peer.id, peer.boot, peer.revision, peer.load_number, peer.load, context_.now() - peer.heard_at};
}

Peer& View::insert(Peer peer) {
  make_room();
  study_profile(peer);
  ++changes_;
  index_[peer.id] = static_cast<std::uint32_t>(live_.size());
  return live_.emplace_back(std::move(peer));
}

Peer& View::revive(NodeId node) {
  Peer peer = std::move(gone_.at(node).peer);
  gone_.erase(node);
  return insert(std::move(peer));
}

Peer View::remove(NodeId node) {
  ++changes_;
  const std::uint32_t position = index_.at(node);
  index_.erase(node);
  std::swap(live_[position], live_.back());
  Peer peer = std::move(live_.back());
  live_.pop_back();
  if (position < live_.size()) index_[live_[position].id] = position;
  return peer;
}

void View::make_room() {
  if (live_.size() < limits::view) return;
  const bool drop_near = static_cast<std::size_t>(std::ranges::count(live_, false, &Peer::near)) <= far_places;
  const std::size_t start = context_.random.below(live_.size());
  const Peer* victim = nullptr;
  for (std::size_t offset = 0; offset < live_.size() && (victim == nullptr || victim->near != drop_near); ++offset) {
    const Peer& candidate = live_[(start + offset) % live_.size()];
    if (!candidate.neighbour) victim = &candidate;
  }
  remove((victim != nullptr ? *victim : live_[start]).id);
}

void View::study_profile(Peer& peer) const {
  std::tie(peer.boot, peer.revision) = version_of(peer.member->profile);
  const std::string& ours = context_.identity.profile().cluster;
  const std::string& theirs = peer.member->profile.cluster;
  const bool declared = !ours.empty() && !theirs.empty();
  peer.near = declared ? ours == theirs : peer.round_trip.value_or(0s) < near_round_trip;
}

void View::set_load(Peer& peer, std::uint64_t load_number, const Load& load) {
  stirred_ = stirred_ || (load_number != peer.load_number && differs_in_kind(peer.load, load));
  if (load != peer.load) {
    work_news_ += load.surplus > peer.load.surplus || load.leading > peer.load.leading ? 1 : 0;
    lately_changed_.resize(std::min(++load_changes_, remembered_changes));
    lately_changed_[(load_changes_ - 1) % remembered_changes] = peer.id;
  }
  if (load.spare > 0 && (load_number != peer.load_number || load != peer.load)) ++room_news_;
  peer.load_number = load_number;
  peer.load = load;
}

}  // namespace potluck
