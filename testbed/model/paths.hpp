// The network between the machines: how long bytes take, what they share on the way, and where they are
// held up. Simulated links and the proxies between real nodes both go by it.
#pragma once

#include <functional>

#include "protocol/lookup.hpp"
#include "testbed/model/history.hpp"

namespace potluck::testbed {

class Paths {
 public:
  Paths(NetworkPlan plan, History& history) : plan_(std::move(plan)), history_(history) {}

  // Nodes are numbered in the order of these calls.
  void add_node(std::size_t cluster);

  [[nodiscard]] Duration latency(NodeIndex from, NodeIndex to);

  // Counts the bytes, takes their share of each pipe on the way, and says when they arrive.
  Instant carry(NodeIndex from, NodeIndex to, std::size_t bytes, std::size_t messages, Instant now);

  // As with TCP, a cut loses nothing: what was sent waits until it is mended, or until an end gives up.
  std::size_t cut(const std::vector<NodeIndex>& from, const std::vector<NodeIndex>& to, Instant now);
  void mend(std::size_t cut, Instant now);
  void mend_all(Instant now);

  // For a machine that is off or asleep.
  void set_silent(NodeIndex node, bool silent);
  [[nodiscard]] bool is_silent(NodeIndex node) const { return nodes_[node].silent; }
  [[nodiscard]] bool is_cut(NodeIndex from, NodeIndex to) const;
  [[nodiscard]] bool passes(NodeIndex from, NodeIndex to) const { return !is_silent(to) && !is_cut(from, to); }

  std::function<void()> on_cleared;  // Something that was held up may pass now.

 private:
  // Short messages wait only for each other, as they nearly do where TCP shares a link among its streams.
  struct Pipe {
    double nanoseconds_per_byte = 0;
    Instant short_done{};
    Instant all_done{};

    Instant pass(std::size_t bytes, Instant now);
  };

  struct Node {
    std::size_t cluster = 0;
    Duration latency{};  // Within its cluster.
    bool silent = false;
    Pipe out;
    Pipe in;
  };

  struct Trunk {  // One direction between two clusters.
    Duration latency{};
    Pipe pipe;
  };

  Trunk& trunk(std::size_t from, std::size_t to);
  static Pipe draw_pipe(const LinkPlan& plan, Random random);

  NetworkPlan plan_;
  History& history_;
  std::vector<Node> nodes_;
  Lookup<std::uint64_t, Trunk> trunks_;
  std::vector<std::size_t> open_cuts_;
};

}  // namespace potluck::testbed
