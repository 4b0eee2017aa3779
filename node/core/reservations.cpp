#include "node/core/reservations.hpp"

namespace potluck {

void Reservations::reserve(Holding& holding, const balancing::Reserve& move) {
  if (move.widen) {
    for (const RequestId id : of_job(holding)) add_sites(id, reserved_.at(id), move.sites);
  } else if (!holding.queued.empty() && !move.sites.empty()) {
    const RequestId id = context_.new_request();
    add_sites(id, reserved_[id] = {holding.id(), holding.queued.take_lowest(1).lowest()}, move.sites);
    ++holding.reserved;
  }
}

void Reservations::add_sites(RequestId id, Reserved& reserved, const std::vector<NodeId>& sites) {
  for (const NodeId site : sites) {
    if (!reserved.sites.insert(site).second) continue;
    links_.watch(site);
    links_.send(site, Reservation{id});
  }
}

std::optional<Reservations::Reserved> Reservations::grant(RequestId reservation, NodeId site) {
  const auto found = reserved_.find(reservation);
  if (found == reserved_.end() || !found->second.sites.contains(site)) return std::nullopt;
  return end(reservation, site);
}

Reservations::Reserved Reservations::end(RequestId id, std::optional<NodeId> winner) {
  Reserved reserved = std::move(reserved_.extract(id).mapped());
  for (const NodeId site : reserved.sites) {
    if (site != winner) links_.send(site, Withdrawal{id});
    links_.unwatch(site);
  }
  Holding& holding = queue_.holdings().at(reserved.job);
  --holding.reserved;
  queue_.refresh(holding);
  return reserved;
}

void Reservations::recall(Holding& holding, std::uint32_t count) {
  for (const RequestId id : of_job(holding)) {
    if (count-- == 0) return;
    queue_.put_back(holding, TaskSet(end(id, std::nullopt).task));
  }
}

void Reservations::withdraw_needless(Holding& holding) {
  for (const RequestId id : of_job(holding)) {
    if (!holding.held.contains(reserved_.at(id).task)) end(id, std::nullopt);
  }
}

void Reservations::remove_site(NodeId site, RequestId reservation) {
  const auto found = reserved_.find(reservation);
  if (found == reserved_.end() || found->second.sites.erase(site) == 0) return;
  links_.unwatch(site);
  if (!found->second.sites.empty()) return;
  const Reserved reserved = end(reservation, std::nullopt);
  queue_.put_back(queue_.holdings().at(reserved.job), TaskSet(reserved.task));
}

void Reservations::on_peer_down(NodeId site) {
  for (auto entry = reserved_.begin(); entry != reserved_.end();) remove_site(site, (entry++)->first);
}

std::vector<RequestId> Reservations::of_job(const Holding& holding) const {
  std::vector<RequestId> ids;
  for (auto entry = reserved_.begin(); ids.size() < holding.reserved; ++entry) {
    if (entry->second.job == holding.id()) ids.push_back(entry->first);
  }
  return ids;
}

}  // namespace potluck
