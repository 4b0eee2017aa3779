#include "testbed/model/paths.hpp"

#include <algorithm>

namespace potluck::testbed {
namespace {

constexpr std::size_t longest_short_message = 16384;
constexpr double least_bandwidth = 100;

std::vector<bool> marks_for(const std::vector<NodeIndex>& nodes, std::size_t count) {
  std::vector<bool> marks(count);
  for (const NodeIndex node : nodes) marks.at(node) = true;
  return marks;
}

}  // namespace

Instant Paths::Pipe::pass(std::size_t bytes, Instant now) {
  const Duration length(static_cast<std::int64_t>(static_cast<double>(bytes) * nanoseconds_per_byte));
  all_done = std::max(all_done, now) + length;
  if (bytes > longest_short_message) return all_done;
  return short_done = std::max(short_done, now) + length;
}

Paths::Pipe Paths::draw_pipe(const LinkPlan& plan, Random random) {
  return {8e9 / std::max(plan.bandwidth.draw(random), least_bandwidth)};
}

void Paths::add_node(std::size_t cluster) {
  const Pipe pipe = draw_pipe(plan_.local, stream_for(history_.seed, "local bandwidth", nodes_.size()));
  Random random = stream_for(history_.seed, "local latency", cluster);
  nodes_.push_back({cluster, plan_.local.latency.draw_duration(random), false, pipe, pipe});
  history_.traffic.sent_by.push_back(0);
}

Paths::Trunk& Paths::trunk(std::size_t from, std::size_t to) {
  const auto key_of = [](std::uint64_t one, std::uint64_t other) { return (one << 32U) | other; };
  if (Trunk* known = trunks_.find(key_of(from, to))) return *known;
  const std::uint64_t pair = key_of(std::min(from, to), std::max(from, to));
  Random random = stream_for(history_.seed, "wide latency", pair);
  const Duration latency = plan_.matrix ? plan_.matrix->round_trip(plan_.places.at(from), plan_.places.at(to)) / 2
                                        : plan_.wide.latency.draw_duration(random);
  return trunks_[key_of(from, to)] = {latency,
                                      draw_pipe(plan_.wide, stream_for(history_.seed, "wide bandwidth", pair))};
}

Duration Paths::latency(NodeIndex from, NodeIndex to) {
  const Node& sender = nodes_[from];
  return sender.cluster == nodes_[to].cluster ? sender.latency : trunk(sender.cluster, nodes_[to].cluster).latency;
}

Instant Paths::carry(NodeIndex from, NodeIndex to, std::size_t bytes, std::size_t messages, Instant now) {
  Node& sender = nodes_[from];
  Node& receiver = nodes_[to];
  const bool near = sender.cluster == receiver.cluster;
  Traffic& traffic = history_.traffic;
  (near ? traffic.near : traffic.far).messages += messages;
  (near ? traffic.near : traffic.far).bytes += bytes;
  traffic.sent_by[from] += bytes;

  const Instant through = std::max(sender.out.pass(bytes, now), receiver.in.pass(bytes, now));
  if (near) return through + sender.latency;
  Trunk& between = trunk(sender.cluster, receiver.cluster);
  return std::max(through, between.pipe.pass(bytes, now)) + between.latency;
}

std::size_t Paths::cut(const std::vector<NodeIndex>& from, const std::vector<NodeIndex>& to, Instant now) {
  history_.cuts.push_back({marks_for(from, nodes_.size()), marks_for(to, nodes_.size()), now});
  return open_cuts_.emplace_back(history_.cuts.size() - 1);
}

void Paths::mend(std::size_t cut, Instant now) {
  history_.cuts.at(cut).end = now;
  std::erase(open_cuts_, cut);
  on_cleared();
}

void Paths::mend_all(Instant now) {
  while (!open_cuts_.empty()) mend(open_cuts_.back(), now);
}

void Paths::set_silent(NodeIndex node, bool silent) {
  if (std::exchange(nodes_[node].silent, silent) && !silent) on_cleared();
}

bool Paths::is_cut(NodeIndex from, NodeIndex to) const {
  return std::ranges::any_of(open_cuts_, [&](std::size_t cut) { return history_.cuts[cut].holds(from, to); });
}

}  // namespace potluck::testbed
