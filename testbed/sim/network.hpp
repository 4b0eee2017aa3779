// Ordered, reliable streams between simulated machines, with latency. As with TCP, a blocked path loses
// nothing: what was sent waits until the path is clear or an end gives up.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <set>

#include "testbed/sim/machine.hpp"

namespace potluck::sim {

class Network {
 public:
  using Tap = std::function<void(const Machine& from, const Machine& to, const Bytes& message)>;

  Network(World& world, std::deque<Machine>& machines) : world_(world), machines_(machines) {}

  void apply(Machine& from, LinkEffect effect);
  void on_stopping(Machine& machine, bool sockets_close);

  // One direction.
  void block(std::size_t from, std::size_t to) { blocked_.emplace(from, to); }
  void unblock_all();

  // One way, within a cluster and between clusters.
  Duration near_latency = 250us;
  Duration far_latency = 50ms;

  Tap on_sent;
  Tap on_delivered;

 private:
  struct End {
    Machine* machine = nullptr;
    LinkId link{};
    bool alive = false;
    std::deque<Event> inbox;
    std::size_t due = 0;  // How many of those have had time to arrive.
  };

  // One end of a connection.
  struct Side {
    std::shared_ptr<std::array<End, 2>> connection;
    std::size_t index = 0;

    [[nodiscard]] End& end() const { return connection->at(index); }
    [[nodiscard]] Side other() const { return {connection, 1 - index}; }
  };

  void dial(Machine& from, const Dial& dial);
  void answer(const Side& caller, std::uint16_t port);
  void send_to(const Side& side, Event event);
  void deliver(const Side& side);
  void close(const Side& side, bool tell_other_end);
  [[nodiscard]] Duration latency(const Machine& from, const Machine& to) const;
  [[nodiscard]] bool passes(const Machine& from, const Machine& to) const;

  World& world_;
  std::deque<Machine>& machines_;
  std::map<std::pair<std::size_t, LinkId>, Side> sides_;  // Those that are alive, by machine.
  std::set<std::pair<std::size_t, std::size_t>> blocked_;
};

}  // namespace potluck::sim
