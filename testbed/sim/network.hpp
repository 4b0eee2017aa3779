// Ordered, reliable streams between simulated machines, over the world's paths.
#pragma once

#include <array>
#include <deque>
#include <memory>

#include "protocol/slab.hpp"
#include "testbed/sim/machine.hpp"

namespace potluck::sim {

class Network {
 public:
  Network(World& world, std::deque<Machine>& machines);

  // Clusters are numbered in the order in which they are first named, here or by a machine.
  std::size_t name_cluster(const std::string& name) {
    return clusters_.try_emplace(name, clusters_.size()).first->second;
  }
  void add(const Machine& machine);
  void apply(Machine& from, LinkEffect&& effect);
  void on_stopping(Machine& machine, bool sockets_close);

  // Either may be empty.
  std::function<void(Machine& from, const Machine& to, const Transmit&)> on_sent;
  std::function<void(const Machine& from, const Machine& to, const Bytes& message)> on_delivered;

 private:
  struct End {
    Machine* machine = nullptr;
    LinkId link{};
    NodeIndex node = 0;
    bool alive = false;
    bool vanished = false;  // With its machine, and with all that it had yet to send.
    Instant urgent_due{};   // When the last message that is not bulk will arrive here.
    Instant all_due{};
    std::vector<Event> held;  // These have had time to arrive, but the path is blocked.
  };

  // One end of a connection.
  struct Side {
    std::shared_ptr<std::array<End, 2>> connection;
    std::size_t index = 0;

    [[nodiscard]] End& end() const { return (*connection)[index]; }
    [[nodiscard]] End& far_end() const { return (*connection)[1 - index]; }
    [[nodiscard]] Side other() const { return {connection, 1 - index}; }
  };

  struct Parcel {
    Side to;
    Event event;
  };

  void dial(Machine& from, const Dial& dial);
  void answer(const Side& caller, std::uint16_t port);
  void fail_dial(const Side& caller, Duration delay, const char* reason);
  void transmit(const Side& from, Transmit&& order);
  void post(Side to, Event&& event, Instant due);
  void post_last(const Side& to, Event&& event);
  void arrive(const Side& side, Event&& event);
  void release_held();
  void close(Side side, bool tell_other_end);

  World& world_;
  testbed::Paths& paths_;
  std::deque<Machine>& machines_;
  std::map<std::string, std::size_t> clusters_;
  std::vector<Lookup<LinkId, Side>> sides_;  // Those that are alive, for each machine.
  Slab<Parcel> on_the_way_;
  std::vector<Side> holding_;
};

}  // namespace potluck::sim
