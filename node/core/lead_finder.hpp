// Keeps this node's holdings in touch with whoever leads their jobs now. When a lead goes missing it asks the
// other keepers, then its neighbours, and now and then the whole pool.
#pragma once

#include "node/core/holder.hpp"
#include "overlay/waves.hpp"

namespace potluck {

class LeadFinder {
 public:
  LeadFinder(Context& context, View& view, Links& links, Waves& waves, LocalQueue& queue, Holder& holder)
      : context_(context), view_(view), links_(links), waves_(waves), queue_(queue), holder_(holder) {}

  void on_roster(NodeId peer, const RosterPtr& roster, Part senders_part);
  void on_peer_up(NodeId peer);
  void on_peer_down(NodeId peer);

  // What this node has heard of a job whose ledger it does not keep.
  [[nodiscard]] Roster hearsay(JobId job) const;

 private:
  void on_rumour(NodeId peer, const Standing& standing, Part senders_part);
  bool on_ignorance(Holding& holding, NodeId peer);  // False if the holding is gone.
  void search(Holding& holding);
  void ask_later(const Holding& holding);
  void ask(Holding& holding);

  Context& context_;
  View& view_;
  Links& links_;
  Waves& waves_;
  LocalQueue& queue_;
  Holder& holder_;
};

}  // namespace potluck
