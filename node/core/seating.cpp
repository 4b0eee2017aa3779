#include "node/core/seating.hpp"

#include <algorithm>

#include "protocol/limits.hpp"

namespace potluck {

MemberPtr choose_keeper(const Standing& standing, const View& view, const Links& links, Random& random,
                        const std::function<bool(NodeId)>& is_ruled_out) {
  const std::span<const Peer> peers = view.peers();
  if (peers.empty()) return nullptr;
  const bool near_wanted = std::ranges::none_of(standing.keepers, [&view](const Seat& keeper) {
    const Peer* peer = view.find(keeper.node);
    return peer != nullptr && peer->near;
  });
  const auto merit_of = [&](const Peer& peer) {
    return std::tuple(!peer.member->profile.addresses.empty(), peer.near == near_wanted, standing.lists(peer.id),
                      peer.neighbour);
  };
  const Peer* best = nullptr;
  const std::size_t start = random.below(peers.size());
  for (std::size_t step = 0; step < peers.size(); ++step) {
    const Peer& peer = peers[(start + step) % peers.size()];
    if (!peer.member->profile.keeps || (best != nullptr && merit_of(peer) <= merit_of(*best))) continue;
    const bool within_reach = !peer.member->profile.addresses.empty() || links.is_up(peer.id);
    if (within_reach && !standing.seats(peer.id) && !is_ruled_out(peer.id)) best = &peer;
  }
  return best == nullptr ? nullptr : best->member;
}

void seat(Standing& standing, const Member& member, std::size_t place, std::size_t seats) {
  std::vector<Seat>& keepers = standing.keepers;
  std::erase(standing.formers, member.id);
  std::erase_if(keepers, [&member](const Seat& keeper) { return keeper.node == member.id; });
  keepers.insert(keepers.begin() + static_cast<std::ptrdiff_t>(std::min(place, keepers.size())),
                 {member.id, member.profile.name});
  while (keepers.size() > std::max<std::size_t>(seats, 1)) {
    const bool spares_origin = keepers.back().node == standing.origin && keepers.size() > 2;
    unseat(standing, keepers[keepers.size() - (spares_origin ? 2 : 1)].node);
  }
}

void unseat(Standing& standing, NodeId node) {
  std::erase_if(standing.keepers, [node](const Seat& keeper) { return keeper.node == node; });
  std::erase(standing.formers, node);
  if (standing.formers.size() >= limits::former_keepers) standing.formers.erase(standing.formers.begin());
  standing.formers.push_back(node);
}

}  // namespace potluck
