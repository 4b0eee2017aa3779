// Carries batches from node to node. The sender answers for a batch until the receiver has accepted it,
// so a batch that is lost on the way is simply queued again where it came from.
#pragma once

#include <functional>
#include <map>

#include "node/core/reporter.hpp"

namespace potluck {

class Courier {
 public:
  struct Parcel {
    NodeId to;
    TaskSet tasks;
    RequestId answers{};
    std::uint32_t threshold = 0;
    std::optional<Repeat> copy;            // A further attempt at a task that stays where it is.
    std::function<void(bool)> on_outcome;  // Whether it was accepted. May be empty.
  };

  Courier(Context& context, View& view, Links& links, LocalQueue& queue, Reporter& reporter)
      : context_(context), view_(view), links_(links), queue_(queue), reporter_(reporter) {}

  // The tasks must be out of the queue.
  void send(Holding& holding, Parcel parcel);

  // Sends the receipt.
  Verdict receive(NodeId peer, const Batch& batch);

  void on_receipt(NodeId peer, const Receipt& receipt);
  void on_peer_down(NodeId peer);

 private:
  struct Sent {
    JobId job{};
    Parcel parcel;
    bool described = false;
  };

  void transmit(RequestId id, Holding& holding, Sent& sent);
  void conclude(RequestId id, bool accepted, Duration rest);
  Holding* open(const Batch& batch);
  [[nodiscard]] bool wants(const Holding& holding, const Batch& batch) const;

  Context& context_;
  View& view_;
  Links& links_;
  LocalQueue& queue_;
  Reporter& reporter_;
  std::map<RequestId, Sent> sent_;
};

}  // namespace potluck
