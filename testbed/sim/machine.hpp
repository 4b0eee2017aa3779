// The simulated host of one node: it carries out the node's effects in simulated time.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "node/core/node.hpp"
#include "testbed/model/stage.hpp"
#include "testbed/sim/disk.hpp"
#include "testbed/sim/stand_in_crypto.hpp"

namespace potluck::sim {

using testbed::Execution;
using testbed::NodeIndex;

class Machine;
class Network;

struct MachinePlan {
  std::uint32_t slots = 1;
  std::string policy = "adaptive";
  std::string cluster;
  std::vector<Label> labels;
  bool listens = true;
  std::string name;  // Empty: "n" and the machine's number.
  std::uint32_t keepers = limits::keepers;
};

// What a task does, in place of a process.
struct Behaviour {
  struct Output {
    Bytes path;
    Bytes bytes;
    std::uint64_t size = 0;  // Padded with zeros to this, if it is more.
  };

  Duration work{};
  std::int32_t exit_code = 0;
  Bytes out;
  std::vector<Output> files;
  std::string fault;         // The machine fails to start it.
  bool unstartable = false;  // Its program is missing.

  // If its job has checkpoints. It also saves one when it is interrupted.
  std::optional<Duration> saves_every;
  std::uint64_t checkpoint_size = 0;
};

// What all machines share. Any hook but `behaviour` may be empty.
struct World : testbed::World {
  World(const testbed::NetworkPlan& network, testbed::History drawn)
      : testbed::World({Instant(1h), WallTime(24h * 365 * 50)}, network, std::move(drawn)) {}

  Passports passports;
  Effects effects;                  // Of the machine that is settling.
  std::vector<Machine*> unsettled;  // Those that have had events since they last settled.

  std::function<Behaviour(Machine&, const Job&, const Launch&)> behaviour;
  std::function<void(Machine&, const Record&)> on_durable;  // Just before the disk takes it in.
  std::function<void(Machine&, const std::string&)> on_log;

  // Comes between a node and its host, to stand for a bug in the node.
  std::function<void(Machine&, Effects&)> sabotage;
};

class Machine {
 public:
  enum class Power : std::uint8_t {
    running,
    asleep,   // Silence, and the node is told nothing until it wakes.
    stopped,  // The node is dead, and the machine refuses connections.
    off,      // Silence.
  };

  Machine(World& world, Network& network, NodeIndex index, MachinePlan plan);

  void start();  // Or wake.
  void sleep();
  void stop(Power power);

  [[nodiscard]] NodeIndex index() const { return index_; }
  [[nodiscard]] const MachinePlan& plan() const { return plan_; }
  [[nodiscard]] Power power() const { return power_; }
  [[nodiscard]] bool has_node() const { return node_ != nullptr; }
  [[nodiscard]] NodeId id() const { return id_of(crypto_.public_keys(), crypto_); }
  [[nodiscard]] ExchangeKey exchange_key() const { return crypto_.public_keys().exchange; }
  [[nodiscard]] Address address() const { return {std::to_string(index_), port}; }
  [[nodiscard]] Node& node() { return *node_; }
  [[nodiscard]] Disk& disk() { return disk_; }

  void tell(Event&& event);
  void settle();

  // The reply is empty if the node stops first.
  void ask(Request request, std::function<void(Reply)> on_reply);

  // Waits while the machine sleeps, and does nothing if the node has stopped by then.
  void after(Duration delay, std::function<void()> action);

  testbed::Hardware hardware;
  std::uint16_t port = 1;  // Taken at the next start.

 private:
  struct Slot {
    JobPtr job;
    std::vector<Launch> unstarted;  // The next is last.
    SlotNews news;
    std::uint64_t turn = 0;
    std::optional<std::uint32_t> execution;
    Behaviour behaviour;  // Of that one.
    Duration saved_work{};
    bool checkpoints = false;
  };

  [[nodiscard]] Now now() const { return {world_.agenda.now(), world_.agenda.wall() + hardware.clock_error}; }
  void run_in_life(std::uint64_t life, const std::function<void()>& action);
  void set_alarm();

  void commit();
  std::vector<Rows> make_durable();
  void apply(const FileEffect& effect);

  void start_group(StartGroup start);
  void start_task(SlotIndex index);
  void go_on_from(const Content& checkpoint, Slot& slot, Execution& execution);
  void in_task(SlotIndex index, Duration delay, void (Machine::*action)(SlotIndex));
  void finish_task(SlotIndex index);
  void time_out(SlotIndex index);
  void end_task(SlotIndex index, std::string problem);
  void save_checkpoint(SlotIndex index);
  void close_group(SlotIndex index);
  void stop_slot(SlotIndex index);
  void in_slot(SlotIndex index, Duration delay, void (Machine::*action)(SlotIndex));

  World& world_;
  std::unique_ptr<Node> node_;
  Power power_ = Power::off;
  bool unsettled_ = false;
  NodeIndex index_;
  Instant alarm_ = Instant::max();
  Network& network_;

  MachinePlan plan_;
  StandInCrypto crypto_;
  Disk disk_;
  std::uint64_t life_ = 0;
  std::vector<std::function<void()>> overslept_;
  std::vector<StoreRequest> committing_;  // As on Linux, one transaction takes all that has gathered.
  std::vector<StoreRequest> uncommitted_;
  Instant files_done_{};
  std::map<SlotIndex, Slot> slots_;
  std::uint64_t turns_ = 0;
  std::map<ClientId, std::function<void(Reply)>> clients_;
  ClientId last_client_{};
};

}  // namespace potluck::sim
