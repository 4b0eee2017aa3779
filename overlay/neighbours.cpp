#include "overlay/neighbours.hpp"

#include <algorithm>

namespace potluck {
namespace {

constexpr std::size_t wanted_neighbours = 3;
constexpr std::size_t most_chosen = 6;
constexpr Duration redial_spacing = 250ms;
constexpr Duration longest_back_off = 60s;

bool can_be_dialled(const View::Gone& gone) { return !gone.peer.member->profile.addresses.empty(); }

}  // namespace

void Neighbours::on_peer_up(NodeId peer) {
  // A peer that is back may be the only way to another half of the pool.
  if (redialled_.erase(peer) > 0 && !all().contains(peer)) choose(peer);
  update(peer);
}

void Neighbours::on_peer_down(NodeId peer) {
  std::erase(chosen_, peer);
  chosen_by_.erase(peer);
  redialled_.erase(peer);
  update(peer);
  top_up();
  schedule_redial();
}

void Neighbours::on_befriend(NodeId peer, const Befriend& message) {
  if (message.wanted) {
    chosen_by_.insert(peer);
  } else {
    chosen_by_.erase(peer);
  }
  update(peer);
}

void Neighbours::top_up() {
  std::vector<NodeId> near;
  std::vector<NodeId> far;
  bool has_far = false;
  for (const Peer& peer : view_.peers()) {
    if (std::ranges::find(chosen_, peer.id()) != chosen_.end()) {
      has_far = has_far || !peer.near;
    } else {
      (peer.near ? near : far).push_back(peer.id());
    }
  }
  context_.random.keep_sample(near, wanted_neighbours);
  context_.random.keep_sample(far, wanted_neighbours);
  if (!has_far && !far.empty()) {
    choose(far.back());
    far.pop_back();
  }
  near.insert(near.end(), far.begin(), far.end());
  for (const NodeId peer : near) {
    if (chosen_.size() < wanted_neighbours) choose(peer);
  }
}

void Neighbours::choose(NodeId peer) {
  chosen_.push_back(peer);
  update(peer);
  links_.send(peer, Befriend{true});
  if (chosen_.size() <= most_chosen) return;
  const NodeId oldest = chosen_.front();
  chosen_.erase(chosen_.begin());
  update(oldest);
  links_.send(oldest, Befriend{false});
}

void Neighbours::update(NodeId peer) {
  const bool neighbour = chosen_by_.contains(peer) || std::ranges::find(chosen_, peer) != chosen_.end();
  if (neighbour) {
    links_.kept_open().insert(peer);
  } else {
    links_.kept_open().erase(peer);
  }
  if (Peer* known = view_.find(peer)) known->neighbour = neighbour;
}

void Neighbours::schedule_redial() {
  std::optional<Instant> due;
  for (const auto& [peer, gone] : view_.gone()) {
    if (can_be_dialled(gone)) due = std::min(due.value_or(gone.next_dial), gone.next_dial);
  }
  if (due)
    context_.agenda.no_later_than(std::max(*due, context_.now() + redial_spacing), redial_at_, [this] { redial(); });
}

void Neighbours::redial() {
  View::Gone* most_overdue = nullptr;
  for (auto& [peer, gone] : view_.gone()) {
    if (!can_be_dialled(gone) || gone.next_dial > context_.now()) continue;
    if (most_overdue == nullptr || gone.next_dial < most_overdue->next_dial) most_overdue = &gone;
  }
  if (most_overdue != nullptr) {
    most_overdue->back_off = std::min(2 * most_overdue->back_off, longest_back_off);
    most_overdue->next_dial = context_.now() + most_overdue->back_off;
    redialled_.insert(most_overdue->peer.id());
    links_.connect(most_overdue->peer.id());
  }
  schedule_redial();
}

}  // namespace potluck
