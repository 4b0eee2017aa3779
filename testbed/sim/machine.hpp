// The simulated host of one node: it carries out the node's effects in simulated time.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "node/core/node.hpp"
#include "testbed/sim/disk.hpp"
#include "testbed/sim/stand_in_crypto.hpp"

namespace potluck::sim {

class Machine;
class Network;

struct MachinePlan {
  std::uint32_t slots = 1;
  std::string policy = "adaptive";
  std::string cluster;
  std::vector<Label> labels;
  bool listens = true;
};

// What a task does, in place of a process.
struct Behaviour {
  Duration work{};
  std::int32_t exit_code = 0;
  Bytes out;
  std::vector<std::pair<Bytes, Bytes>> files;  // Path and contents.
  std::string fault;                           // The machine fails to start it.
};

// Every start of a task, as seen from outside the nodes.
struct Execution {
  std::size_t machine = 0;
  JobId job{};
  Task task{};
  Attempt attempt{};
  Instant started{};
  std::optional<Instant> finished;  // Never, if it was stopped or its machine was.
};

// What all machines share.
struct World {
  Agenda agenda{Now{Instant(1h), WallTime(24h * 365 * 50)}};
  Random random;
  Duration disk_latency = 1ms;
  std::function<Behaviour(Machine&, const Job&, const Launch&)> behaviour;
  std::vector<Execution> executions;
};

class Machine {
 public:
  enum class Power : std::uint8_t {
    running,
    stopped,  // The node is dead, and the machine refuses connections.
    off,      // Silence.
  };

  Machine(World& world, Network& network, std::size_t index, MachinePlan plan);

  void start();
  void stop(Power power);

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] const MachinePlan& plan() const { return plan_; }
  [[nodiscard]] Power power() const { return power_; }
  [[nodiscard]] std::uint64_t life() const { return life_; }
  [[nodiscard]] NodeId id() const { return id_of(crypto_.public_keys(), crypto_); }
  [[nodiscard]] ExchangeKey exchange_key() const { return crypto_.public_keys().exchange; }
  [[nodiscard]] Address address() const { return {std::to_string(index_), port}; }
  [[nodiscard]] Node& node() { return *node_; }
  [[nodiscard]] Disk& disk() { return disk_; }
  [[nodiscard]] const std::vector<std::string>& log() const { return log_; }

  void tell(Event event);
  void ask(Request request, std::function<void(Reply)> on_reply);

  // Does nothing if the node has stopped by then.
  void after(Duration delay, std::function<void()> action);

  std::uint16_t port = 1;  // Taken at the next start.

 private:
  struct Slot {
    JobPtr job;
    std::deque<Launch> unstarted;
    SlotNews news;
    std::uint64_t turn = 0;
  };

  [[nodiscard]] Now now() const { return {world_.agenda.now(), world_.agenda.wall()}; }
  void settle();
  void apply(const FileEffect& effect);
  void start_group(StartGroup start);
  void start_task(SlotIndex index);
  void close_group(SlotIndex index);
  void in_slot(SlotIndex index, Duration delay, std::function<void()> action);

  World& world_;
  Network& network_;
  std::size_t index_;
  MachinePlan plan_;
  StandInCrypto crypto_;
  Disk disk_;
  std::vector<std::string> log_;
  Power power_ = Power::off;
  std::uint64_t life_ = 0;

  std::unique_ptr<Node> node_;
  bool settling_ = false;
  std::optional<Instant> wake_at_;
  std::map<SlotIndex, Slot> slots_;
  std::uint64_t turns_ = 0;
  std::map<ClientId, std::function<void(Reply)>> clients_;
  ClientId last_client_{};
};

}  // namespace potluck::sim
