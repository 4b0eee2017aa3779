// Pool-wide questions. A wave spreads over neighbour links, and the answers gather on the way back.
#pragma once

#include <functional>
#include <map>

#include "overlay/neighbours.hpp"

namespace potluck {

class Waves {
 public:
  using Deliver = std::function<void(Survey)>;
  // Gives this node's own answer, now or later.
  using Answerer = std::function<void(const Wave&, Deliver)>;

  Waves(Context& context, Links& links, const Neighbours& neighbours, Answerer answerer);

  // The answers of all the other nodes that gave one in time.
  void ask(const std::optional<JobRange>& jobs, Deliver deliver) { start({.jobs = jobs}, std::move(deliver)); }
  void announce(RosterPtr news, Deliver then = nullptr);
  void summon(NodeId node);

  void on_wave(NodeId peer, const Wave& wave);
  void on_echo(NodeId peer, Echo echo);
  void on_peer_down(NodeId peer);

 private:
  struct Gathering {
    NodeSet awaited;
    Survey survey;
    Deliver deliver;  // Empty once delivered; the entry stays a while to recognise the wave.
  };

  void start(Wave wave, Deliver deliver);
  void spread(const Wave& wave, NodeId parent, Deliver deliver);
  static void finish(Gathering& gathering);

  Context& context_;
  Links& links_;
  const Neighbours& neighbours_;
  Answerer answerer_;
  std::map<RequestId, Gathering> gatherings_;
};

}  // namespace potluck
