#include "testbed/sim/network.hpp"

#include <algorithm>

#include "overlay/channel.hpp"
#include "protocol/units.hpp"

// NOLINTBEGIN(misc-no-recursion): these call each other back through the agenda, never nested.
namespace potluck::sim {
namespace {

// While a message is long on its way, the receiver sees some of it this often.
constexpr Duration piece_interval = 500ms;

}  // namespace

Network::Network(World& world, std::deque<Machine>& machines)
    : world_(world), paths_(world.paths), machines_(machines) {
  paths_.on_cleared = [this] { release_held(); };
}

void Network::add(const Machine& machine) {
  paths_.add_node(name_cluster(machine.plan().cluster));
  sides_.emplace_back();
}

void Network::apply(Machine& from, LinkEffect&& effect) {
  if (const auto* order = std::get_if<Dial>(&effect)) {
    dial(from, *order);
    return;
  }
  auto* message = std::get_if<Transmit>(&effect);
  const Side* side = sides_[from.index()].find(message != nullptr ? message->link : std::get<Hangup>(effect).link);
  if (side == nullptr) return;
  message != nullptr ? transmit(*side, std::move(*message)) : close(*side, true);
}

// Opening

void Network::dial(Machine& from, const Dial& dial) {
  Machine& callee = machines_.at(parse_number(dial.address.host).value_or(0));
  const Side caller{std::make_shared<std::array<End, 2>>(
      std::array{End{&from, dial.link, from.index(), true}, End{&callee, {}, callee.index()}})};
  sides_[from.index()][dial.link] = caller;
  // TCP's handshake, then Noise's first message.
  const Duration delay =
      (2 * paths_.latency(from.index(), callee.index())) + paths_.latency(callee.index(), from.index());
  from.after(delay, [this, caller, port = dial.address.port] { answer(caller, port); });
}

void Network::fail_dial(const Side& caller, Duration delay, const char* reason) {
  caller.end().machine->after(delay, [this, caller, reason] {
    if (!caller.end().alive) return;
    close(caller, false);
    caller.end().machine->tell(event::LinkClosed{caller.end().link, reason});
  });
}

void Network::answer(const Side& caller, std::uint16_t port) {
  End& near = caller.end();
  End& far = caller.far_end();
  Machine& callee = *far.machine;
  if (!near.alive) return;
  if (!paths_.passes(near.node, far.node) || !paths_.passes(far.node, near.node)) {
    fail_dial(caller, connect_time_limit, "no answer");
  } else if (!callee.has_node() || !callee.plan().listens || callee.port != port) {
    fail_dial(caller, 0s, "connection refused");
  } else {
    far.link = callee.node().accept_link();
    far.alive = true;
    sides_[far.node][far.link] = caller.other();
    const Instant now = world_.agenda.now();
    Bytes reply = callee.node().greeting();
    Bytes greeting = near.machine->node().greeting();
    const auto [caller_bytes, callee_bytes] = Channel::handshake_sizes(greeting.size(), reply.size());
    near.all_due = near.urgent_due = paths_.carry(far.node, near.node, callee_bytes, 1, now);
    // The caller's greeting leaves when the callee's has arrived, ahead of anything else that it says.
    far.all_due = far.urgent_due = paths_.carry(near.node, far.node, caller_bytes, 2, now) + (near.all_due - now);
    post(caller, event::LinkOpened{near.link, callee.exchange_key(), std::move(reply), callee.address().host},
         near.all_due);
    post(caller.other(),
         event::LinkOpened{far.link, near.machine->exchange_key(), std::move(greeting), near.machine->address().host},
         far.all_due);
  }
}

// Talking

void Network::transmit(const Side& from, Transmit&& order) {
  const End& sender = from.end();
  End& target = from.far_end();
  if (on_sent) on_sent(*sender.machine, *target.machine, order);
  const Instant now = world_.agenda.now();
  const Instant through = paths_.carry(sender.node, target.node, Channel::wire_size(order.message.size()), 1, now);
  const Instant due = std::max(through, order.bulk() ? target.all_due : target.urgent_due);
  if (due - now > piece_interval && !order.bulk()) {
    const Instant begins = std::max(now + paths_.latency(sender.node, target.node), target.urgent_due);
    for (Instant when = begins + piece_interval; when < due; when += piece_interval) {
      post(from.other(), event::LinkPiece{target.link}, when);
    }
  }
  if (order.bulk()) {
    world_.last_transfer = std::max(world_.last_transfer, due);
  } else {
    target.urgent_due = due;
  }
  target.all_due = std::max(target.all_due, due);
  post(from.other(), event::LinkMessage{target.link, std::move(order.message)}, due);
}

void Network::post(Side to, Event&& event, Instant due) {
  world_.agenda.at(due, [this, number = on_the_way_.put({std::move(to), std::move(event)})] {
    Parcel parcel = on_the_way_.take(number);
    arrive(parcel.to, std::move(parcel.event));
  });
}

void Network::post_last(const Side& to, Event&& event) {
  End& end = to.end();
  end.all_due = std::max(end.all_due, world_.agenda.now() + paths_.latency(to.far_end().node, end.node));
  post(to, std::move(event), end.all_due);
}

void Network::arrive(const Side& side, Event&& event) {
  End& end = side.end();
  const End& sender = side.far_end();
  if (!end.alive && !sender.alive) return;
  if (!end.held.empty() || !paths_.passes(sender.node, end.node)) {
    if (end.held.empty()) holding_.push_back(side);
    end.held.push_back(std::move(event));
  } else if (!end.alive) {
    post_last(side.other(), event::LinkClosed{sender.link, "connection reset"});
  } else {
    if (std::holds_alternative<event::LinkClosed>(event)) close(side, false);
    const auto* message = std::get_if<event::LinkMessage>(&event);
    if (message != nullptr && on_delivered) on_delivered(*sender.machine, *end.machine, message->message);
    end.machine->tell(std::move(event));
  }
}

void Network::release_held() {
  for (const Side& side : std::exchange(holding_, {})) {
    End& end = side.end();
    const End& sender = side.far_end();
    if (sender.vanished || (!end.alive && !sender.alive)) {
      end.held.clear();
    } else if (!paths_.passes(sender.node, end.node)) {
      holding_.push_back(side);
    } else {
      for (Event& event : std::exchange(end.held, {})) arrive(side, std::move(event));
    }
  }
}

// Closing

void Network::close(Side side, bool tell_other_end) {  // NOLINT(performance-unnecessary-value-param): it erases.
  End& end = side.end();
  end.alive = false;
  sides_[end.node].erase(end.link);
  const End& other = side.far_end();
  if (tell_other_end && other.alive) post_last(side.other(), event::LinkClosed{other.link, "it closed the connection"});
}

void Network::on_stopping(Machine& machine, bool sockets_close) {
  for (const LinkId link : sides_[machine.index()].sorted_keys()) {
    const Side& side = sides_[machine.index()].at(link);
    side.end().vanished = !sockets_close;
    close(side, sockets_close);
  }
}

}  // namespace potluck::sim
// NOLINTEND(misc-no-recursion)
