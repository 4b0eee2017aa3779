#include "overlay/neighbours.hpp"

#include <algorithm>

namespace potluck {
namespace {

constexpr std::size_t wanted_neighbours = 3;
constexpr std::size_t most_chosen = 6;
constexpr std::size_t most_chosen_by = 8;
constexpr Duration replacing_delay = 2s;  // Time to learn of others from the crowded one.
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
  left_once_.erase(peer);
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
  if (message.crowded) replace(peer);
  if (message.wanted && !message.crowded && chosen_by_.size() > most_chosen_by) {
    links_.send(peer, Befriend{.wanted = is_chosen(peer), .crowded = true});
  }
  update(peer);
}

// Every newcomer's first neighbour is the node that enrolled it, which would otherwise become the pool's hub.
void Neighbours::replace(NodeId crowded) {
  context_.agenda.after(replacing_delay, [this, crowded] {
    if (!is_chosen(crowded) || view_.peers().size() <= most_chosen) return;
    if (!left_once_.insert(crowded).second) return;  // Chosen again, so there may be no other.
    drop(crowded);
    top_up();
  });
}

bool Neighbours::is_chosen(NodeId peer) const { return std::ranges::find(chosen_, peer) != chosen_.end(); }

void Neighbours::top_up() {
  const bool has_far = std::ranges::any_of(chosen_, [this](NodeId peer) {
    const Peer* known = view_.find(peer);
    return known != nullptr && !known->near;
  });
  const bool enough = chosen_.size() >= wanted_neighbours;
  if (enough && (has_far || std::ranges::all_of(view_.peers(), &Peer::near))) return;
  std::vector<NodeId> near;
  std::vector<NodeId> far;
  for (const Peer& peer : view_.peers()) {
    if (!is_chosen(peer.id)) (peer.near ? near : far).push_back(peer.id);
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
  if (chosen_.size() > most_chosen) drop(chosen_.front());
}

void Neighbours::drop(NodeId peer) {
  std::erase(chosen_, peer);
  update(peer);
  links_.send(peer, Befriend{false});
}

void Neighbours::update(NodeId peer) {
  const bool neighbour = chosen_by_.contains(peer) || is_chosen(peer);
  if (neighbour) {
    links_.kept_open().insert(peer);
  } else {
    links_.kept_open().erase(peer);
  }
  view_.set_neighbour(peer, neighbour);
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
    redialled_.insert(most_overdue->peer.id);
    links_.connect(most_overdue->peer.id);
  }
  schedule_redial();
}

}  // namespace potluck
