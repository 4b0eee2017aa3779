#include "testbed/real/proxies.hpp"

#include "node/host/addresses.hpp"
#include "overlay/channel.hpp"
#include "overlay/context.hpp"
#include "testbed/real/socket_owner.hpp"

namespace potluck::testbed {

Proxies::Proxies(World& world, Clockwork& clockwork, FindCaller find_caller)
    : world_(world), clockwork_(clockwork), find_caller_(std::move(find_caller)) {
  for (NodeIndex node = 0; node < world.history.nodes.size(); ++node) {
    host::Fd listener = clockwork.loop().listen({"127.0.0.1", 0});
    const std::uint16_t port = host::local_address(listener.get()).port;
    doors_.push_back({port, clockwork.loop().accept(std::move(listener), [this, node](host::Fd socket) {
                        on_call(node, std::move(socket));
                      })});
  }
  world.paths.on_cleared = [this] {
    for (auto relay = relays_.begin(); relay != relays_.end();) deliver((relay++)->first);
  };
}

// A machine that is off or asleep sends nothing either, not even what its kernel would on the process's behalf.
bool Proxies::is_open(NodeIndex from, NodeIndex to) const {
  return world_.paths.passes(from, to) && !world_.paths.is_silent(from);
}

void Proxies::on_call(NodeIndex callee, host::Fd socket) {
  clockwork_.tick();
  const RelayId id = ++last_relay_;
  relays_[id].caller_inode = inode_of_other_end(socket.get());
  relays_[id].ends[1].node = callee;
  attach(id, 0, std::move(socket));
}

// Not before the caller has spoken, since only then is its socket sure to be in its event loop.
bool Proxies::put_through(RelayId id) {
  Relay& relay = relays_.at(id);
  const std::optional<NodeIndex> caller = relay.caller_inode ? find_caller_(*relay.caller_inode) : std::nullopt;
  if (!caller) return false;
  relay.ends[0].node = *caller;
  relay.identified = true;
  const NodeIndex callee = relay.ends[1].node;
  // TCP's own handshake takes a round trip.
  const Duration round_trip = world_.paths.latency(*caller, callee) + world_.paths.latency(callee, *caller);
  relay.ends[1].last_due = world_.agenda.now() + round_trip + world_.paths.latency(*caller, callee);
  if (is_open(*caller, callee) && is_open(callee, *caller)) {
    world_.agenda.after(round_trip, [this, id] { connect(id); });
  } else {
    world_.agenda.after(connect_time_limit, [this, id] { relays_.erase(id); });
  }
  return true;
}

void Proxies::connect(RelayId id) {
  if (!relays_.contains(id)) return;
  Relay& relay = relays_.at(id);
  relay.connecting = clockwork_.loop().connect(hidden(relay.ends[1].node), [this, id](host::Loop::Connected socket) {
    clockwork_.tick();
    if (!socket) {
      relays_.erase(id);
      return;
    }
    relays_.at(id).connected = true;
    attach(id, 1, std::move(*socket));
    deliver(id);
  });
}

void Proxies::attach(RelayId id, std::size_t side, host::Fd socket) {
  const auto on_data = [this, id, side](std::string_view& received) {
    clockwork_.tick();
    if (!relays_.at(id).identified && !put_through(id)) {
      relays_.erase(id);
      return;
    }
    while (const std::optional<std::size_t> size = Channel::first_record_size(received)) {
      const bool ends_message = *size < Channel::longest_record;
      forward(id, side, Bytes(received.substr(0, *size)), ends_message ? 1 : 0);
      received.remove_prefix(*size);
    }
  };
  const auto on_closed = [this, id, side](const std::string& /*reason*/) {
    clockwork_.tick();
    Relay& relay = relays_.at(id);
    if (relay.ends.at(1 - side).stream) {
      forward(id, side, {}, 0);
      relay.ends.at(side).stream.reset();
    } else {
      relays_.erase(id);
    }
  };
  relays_.at(id).ends.at(side).stream = clockwork_.loop().stream(std::move(socket), {on_data, on_closed});
}

void Proxies::forward(RelayId id, std::size_t from, Bytes bytes, std::size_t messages) {
  Relay& relay = relays_.at(id);
  End& target = relay.ends.at(1 - from);
  const Instant due =
      world_.paths.carry(relay.ends.at(from).node, target.node, bytes.size(), messages, world_.agenda.now());
  target.last_due = std::max(target.last_due, due);
  if (bytes.size() == Channel::longest_record) world_.last_transfer = std::max(world_.last_transfer, due);
  target.inbox.push_back({target.last_due, std::move(bytes)});
  world_.agenda.at(target.last_due, [this, id] { deliver(id); });
}

void Proxies::deliver(RelayId id) {
  const auto found = relays_.find(id);
  if (found == relays_.end() || !found->second.connected) return;
  for (const std::size_t side : {0, 1}) {
    End& end = found->second.ends.at(side);
    if (!end.stream || !is_open(found->second.ends.at(1 - side).node, end.node)) continue;
    for (; !end.inbox.empty() && end.inbox.front().due <= world_.agenda.now(); end.inbox.pop_front()) {
      const Bytes& bytes = end.inbox.front().bytes;
      bytes.empty() ? end.stream->finish_writing() : end.stream->write(bytes);
    }
  }
}

}  // namespace potluck::testbed
