#include "node/host/network.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <set>

#include "node/host/addresses.hpp"
#include "protocol/limits.hpp"
#include "protocol/overloaded.hpp"
#include "protocol/text.hpp"

namespace potluck::host {
namespace {

constexpr Duration handshake_time_limit = 5s;
constexpr Duration lingering_time = 2s;

void tune(int socket) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // Whatever the kernel has taken can no longer be overtaken, so it should take little.
  const int unsent_limit = limits::chunk_bytes;
  setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_limit, sizeof unsent_limit);
}

}  // namespace

Address Network::listen(const Address& address) {
  Fd socket = loop_.listen(address);
  Address bound = local_address(socket.get());
  listener_ = loop_.accept(std::move(socket), [this](Fd accepted) { accept(std::move(accepted)); });
  return bound;
}

void Network::apply(std::vector<LinkEffect> effects) {
  std::set<LinkId> written;
  for (LinkEffect& effect : effects) {
    if (const auto* order = std::get_if<Dial>(&effect)) {
      dial(*order);
    } else if (const auto* hangup = std::get_if<Hangup>(&effect)) {
      hang_up(hangup->link);
      if (hangup->twin) {
        throw std::runtime_error(
            "another machine is running with this node's key, so this home is a copy; give this machine a new home, "
            "and `potluck join` with that");
      }
    } else if (auto& transmit = std::get<Transmit>(effect); links_.contains(transmit.link)) {
      Link& link = links_.at(transmit.link);
      written.insert(transmit.link);
      if (transmit.bulk()) {
        link.bulk_bytes += link.bulk.emplace_back(std::move(transmit.message)).size();
      } else {
        link.channel->send(transmit.message, link.wire);
      }
    }
  }
  for (const LinkId id : written) flush(id);
}

bool Network::awaits_an_answer() const {
  return std::ranges::any_of(links_, [](const auto& entry) {
    const Link& link = entry.second;
    return !link.accepted && !link.answered && !link.hung_up;
  });
}

void Network::dial(const Dial& dial) {
  const LinkId id = dial.link;
  Link& link = links_[id] = {.remote = printable(to_string(dial.address))};
  link.deadline = loop_.after(connect_time_limit, [this, id] { close(id, "no answer"); });
  link.dialling = loop_.connect(dial.address, [this, id](Loop::Connected socket) {
    socket ? begin(id, std::move(*socket), noise::Side::initiator) : close(id, socket.error());
  });
}

void Network::accept(Fd socket) {
  // The oldest caller that has not proven itself makes room, so that idle callers cannot lock members out.
  std::erase_if(newest_accepted_, [this](LinkId id) {
    return !links_.contains(id) || node_.message_limit(id) > limits::stranger_message_bytes;
  });
  if (newest_accepted_.size() >= limits::unauthenticated_connections)
    close(newest_accepted_.front(), "too many callers at once");
  const LinkId id = node_.accept_link();
  newest_accepted_.push_back(id);
  links_[id] = {.remote = to_string(remote_address(socket.get())), .accepted = true};
  begin(id, std::move(socket), noise::Side::responder);
}

void Network::begin(LinkId id, Fd socket, noise::Side side) {
  Link& link = links_.at(id);
  tune(socket.get());
  link.dialling.reset();
  link.deadline = loop_.after(handshake_time_limit, [this, id] { close(id, "the handshake took too long"); });
  link.channel = std::make_unique<Channel>(side, keys_, sodium::random_key(), node_.greeting(), link.wire);
  link.stream =
      loop_.stream(std::move(socket), {.on_data = [this, id](std::string_view& received) { receive(id, received); },
                                       .on_closed = [this, id](const std::string& reason) { close(id, reason); },
                                       .on_drained = [this, id] { flush(id); }});
  flush(id);
}

void Network::receive(LinkId id, std::string_view& received) {
  Link& link = links_.at(id);
  if (link.hung_up) received = {};
  for (std::size_t before = 0; received.size() != std::exchange(before, received.size());) {
    Channel::Step step = link.channel->receive(received, node_.message_limit(id), link.wire);
    if (const auto* broken = std::get_if<Channel::Broken>(&step)) {
      close(id, broken->reason);
      return;
    }
    std::visit(Overloaded{
                   [&](Channel::Opened& opened) {
                     link.open = true;
                     link.deadline.reset();
                     tell_(event::LinkOpened{id, opened.remote, std::move(opened.greeting), link.remote});
                   },
                   [&](Channel::Piece&) { tell_(event::LinkPiece{id}); },
                   [&](Channel::Whole& whole) {
                     link.answered = true;
                     tell_(event::LinkMessage{id, std::move(whole.message)});
                   },
                   [](auto&) {},
               },
               step);
  }
  flush(id);
}

void Network::flush(LinkId id) {
  const auto found = links_.find(id);
  if (found == links_.end() || found->second.hung_up) return;
  Link& link = found->second;
  if (!link.wire.empty()) link.stream->write(std::exchange(link.wire, {}));
  for (; !link.bulk.empty() && link.stream->unsent() == 0; link.bulk.pop_front()) {
    link.bulk_bytes -= link.bulk.front().size();
    link.channel->send(link.bulk.front(), link.wire);
    link.stream->write(std::exchange(link.wire, {}));
  }
  if (link.stream->unsent() + link.bulk_bytes > limits::unsent_bytes_per_link) close(id, "it reads too slowly");
}

// Closing at once could discard the last words, so the other end is given a moment to close first.
void Network::hang_up(LinkId id) {
  if (links_.contains(id) && !links_.at(id).open) links_.erase(id);
  flush(id);
  const auto found = links_.find(id);
  if (found == links_.end()) return;
  Link& link = found->second;
  link.hung_up = true;
  link.stream->finish_writing();
  link.deadline = loop_.after(lingering_time, [this, id] { links_.erase(id); });
}

void Network::close(LinkId id, const std::string& reason) {
  const auto entry = links_.extract(id);
  const Link& link = entry.mapped();
  if (link.hung_up) return;
  if (link.accepted && !link.open) log_.write(sprint("dropped a call from {}: {}", link.remote, reason));
  tell_(event::LinkClosed{id, reason});
}

}  // namespace potluck::host
