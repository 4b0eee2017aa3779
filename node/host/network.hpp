// The node's links: TCP sockets with a Channel on each.
#pragma once

#include <deque>
#include <map>

#include "node/core/node.hpp"
#include "node/host/log.hpp"
#include "node/host/loop.hpp"
#include "overlay/channel.hpp"

namespace potluck::host {

using EventSink = std::function<void(Event)>;

class Network {
 public:
  Network(Loop& loop, Node& node, const sodium::ExchangePair& keys, const Log& log, EventSink tell)
      : loop_(loop), node_(node), keys_(keys), log_(log), tell_(std::move(tell)) {}

  // Returns the address as bound.
  Address listen(const Address& address);
  void stop_listening() { listener_.reset(); }
  [[nodiscard]] bool listening() const { return listener_ != nullptr; }

  // Throws if this node has to stop, because another machine had its key first.
  void apply(std::vector<LinkEffect> effects);

  // Whether somebody whom this node has called has yet to say anything.
  [[nodiscard]] bool awaits_an_answer() const;

 private:
  struct Link {
    std::string remote;
    bool accepted = false;
    bool open = false;
    bool answered = false;
    bool hung_up = false;
    ActivityPtr dialling;
    ActivityPtr deadline;
    StreamPtr stream;
    std::unique_ptr<Channel> channel;
    Bytes wire;              // Encrypted in this round, and not yet written.
    std::deque<Bytes> bulk;  // Encrypted only when the socket has room, so that other messages overtake.
    std::size_t bulk_bytes = 0;
  };

  void dial(const Dial& dial);
  void accept(Fd socket);
  void begin(LinkId id, Fd socket, noise::Side side);
  void receive(LinkId id, std::string_view& received);
  void flush(LinkId id);
  void hang_up(LinkId id);
  void close(LinkId id, const std::string& reason);

  Loop& loop_;
  Node& node_;
  const sodium::ExchangePair& keys_;
  const Log& log_;
  EventSink tell_;
  ActivityPtr listener_;
  std::map<LinkId, Link> links_;
  std::deque<LinkId> newest_accepted_;
};

}  // namespace potluck::host
