#include "testbed/sim/network.hpp"

#include "protocol/units.hpp"

namespace potluck::sim {
namespace {

constexpr Duration dial_time_limit = 3s;

}  // namespace

Duration Network::latency(const Machine& from, const Machine& to) const {
  return from.plan().cluster == to.plan().cluster ? near_latency : far_latency;
}

bool Network::passes(const Machine& from, const Machine& to) const {
  return to.power() != Machine::Power::off && !blocked_.contains({from.index(), to.index()});
}

void Network::apply(Machine& from, LinkEffect effect) {
  if (const auto* order = std::get_if<Dial>(&effect)) {
    dial(from, *order);
    return;
  }
  auto* transmit = std::get_if<Transmit>(&effect);
  const auto found = sides_.find({from.index(), transmit != nullptr ? transmit->link : std::get<Hangup>(effect).link});
  if (found == sides_.end()) return;
  const Side side = found->second;
  if (transmit == nullptr) {
    close(side, true);
    return;
  }
  const End& target = side.other().end();
  if (on_sent) on_sent(from, *target.machine, transmit->message);
  send_to(side.other(), event::LinkMessage{target.link, std::move(transmit->message)});
}

void Network::dial(Machine& from, const Dial& dial) {
  Machine& callee = machines_.at(parse_number(dial.address.host).value_or(0));
  const Side caller{std::make_shared<std::array<End, 2>>(std::array{End{&from, dial.link, true}, End{&callee}})};
  sides_[{from.index(), dial.link}] = caller;
  // TCP's handshake, then Noise's first message.
  from.after(3 * latency(from, callee), [this, caller, port = dial.address.port] { answer(caller, port); });
}

void Network::answer(const Side& caller, std::uint16_t port) {
  Machine& from = *caller.end().machine;
  End& end = caller.other().end();
  Machine& callee = *end.machine;
  const auto fail_after = [&](Duration delay, const char* reason) {
    from.after(delay, [this, caller, reason] {
      if (!caller.end().alive) return;
      close(caller, false);
      caller.end().machine->tell(event::LinkClosed{caller.end().link, reason});
    });
  };
  if (!caller.end().alive) return;
  if (!passes(from, callee) || !passes(callee, from)) {
    fail_after(dial_time_limit, "no answer");
  } else if (callee.power() != Machine::Power::running || !callee.plan().listens || callee.port != port) {
    fail_after(0s, "connection refused");
  } else {
    end.link = callee.node().accept_link();
    end.alive = true;
    sides_[{callee.index(), end.link}] = caller.other();
    send_to(caller, event::LinkOpened{caller.end().link, callee.exchange_key(), callee.node().greeting(),
                                      callee.address().host});
    // The caller's greeting leaves when the callee's has arrived, ahead of anything else that it says.
    end.inbox.emplace_back(
        event::LinkOpened{end.link, from.exchange_key(), from.node().greeting(), from.address().host});
    world_.agenda.after(2 * latency(from, callee), [this, side = caller.other()] {
      ++side.end().due;
      deliver(side);
    });
  }
}

void Network::send_to(const Side& side, Event event) {
  side.end().inbox.push_back(std::move(event));
  world_.agenda.after(latency(*side.other().end().machine, *side.end().machine), [this, side] {
    ++side.end().due;
    deliver(side);
  });
}

void Network::deliver(const Side& side) {
  End& end = side.end();
  const End& sender = side.other().end();
  for (; end.due > 0 && passes(*sender.machine, *end.machine); --end.due) {
    Event event = std::move(end.inbox.front());
    end.inbox.pop_front();
    if (!end.alive) {
      if (sender.alive) send_to(side.other(), event::LinkClosed{sender.link, "connection reset"});
      continue;
    }
    if (std::holds_alternative<event::LinkClosed>(event)) close(side, false);
    const auto* message = std::get_if<event::LinkMessage>(&event);
    if (message != nullptr && on_delivered) on_delivered(*sender.machine, *end.machine, message->message);
    end.machine->tell(std::move(event));
  }
}

void Network::close(const Side& side, bool tell_other_end) {
  End& end = side.end();
  end.alive = false;
  const End& other = side.other().end();
  if (tell_other_end && other.alive) send_to(side.other(), event::LinkClosed{other.link, "it closed the connection"});
  sides_.erase({end.machine->index(), end.link});
}

void Network::on_stopping(Machine& machine, bool sockets_close) {
  for (auto entry = sides_.lower_bound({machine.index(), {}});
       entry != sides_.end() && entry->first.first == machine.index();) {
    close(Side((entry++)->second), sockets_close);
  }
}

void Network::unblock_all() {
  blocked_.clear();
  for (const auto& [key, side] : std::map(sides_)) {
    deliver(side);
    deliver(side.other());
  }
}

}  // namespace potluck::sim
