// Stands between real nodes. Each node advertises a port of the testbed's, which passes the encrypted bytes
// on as the world's paths allow. The nodes know nothing of it.
#pragma once

#include <array>
#include <deque>
#include <map>

#include "testbed/model/stage.hpp"
#include "testbed/real/clockwork.hpp"

namespace potluck::testbed {

class Proxies {
 public:
  using FindCaller = std::function<std::optional<NodeIndex>(std::uint64_t inode)>;

  Proxies(World& world, Clockwork& clockwork, FindCaller find_caller);

  [[nodiscard]] Address advertised(NodeIndex node) const { return {"127.0.0.1", doors_.at(node).port}; }

  // The same port at another loopback address, which nothing else is then likely to take.
  [[nodiscard]] Address hidden(NodeIndex node) const { return {"127.0.0.2", doors_.at(node).port}; }

 private:
  struct Door {
    std::uint16_t port = 0;
    host::ActivityPtr accepting;
  };

  struct Piece {
    Instant due{};
    Bytes bytes;  // None for the end of the stream.
  };

  struct End {
    NodeIndex node = 0;
    host::StreamPtr stream;
    std::deque<Piece> inbox;
    Instant last_due{};
  };

  struct Relay {
    std::array<End, 2> ends;  // The caller's first.
    host::ActivityPtr connecting;
    std::optional<std::uint64_t> caller_inode;
    bool identified = false;
    bool connected = false;
  };

  using RelayId = std::uint64_t;

  void on_call(NodeIndex callee, host::Fd socket);
  bool put_through(RelayId id);
  void connect(RelayId id);
  void attach(RelayId id, std::size_t side, host::Fd socket);
  void forward(RelayId id, std::size_t from, Bytes bytes, std::size_t messages);
  void deliver(RelayId id);
  [[nodiscard]] bool is_open(NodeIndex from, NodeIndex to) const;

  World& world_;
  Clockwork& clockwork_;
  FindCaller find_caller_;
  std::vector<Door> doors_;
  std::map<RelayId, Relay> relays_;
  RelayId last_relay_ = 0;
};

}  // namespace potluck::testbed
