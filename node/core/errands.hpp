// Takes a client's request about a job to a node that can answer it: the one that answered last, this one, those
// that either names, and at last whichever the pool knows of.
#pragma once

#include <deque>

#include "node/core/job_desk.hpp"

namespace potluck {

// For each job, the copy that knows best comes first.
void sort_by_authority(std::vector<Sighting>& sightings);

class Errands {
 public:
  Errands(Office& office, JobDesk& jobs) : office_(office), jobs_(jobs) {}

  void run(Request request, Respond respond);

  void on_forward(NodeId peer, Forward forward);
  void on_answer(NodeId peer, Answer answer);
  void on_peer_down(NodeId peer);

 private:
  struct Errand {
    JobId job{};
    Request::Body request;
    Respond respond;
    std::deque<NodeId> candidates;
    NodeSet tried;
    bool asked_pool = false;
    std::string reason;  // Of the last refusal that had one.
  };
  using ErrandPtr = std::shared_ptr<Errand>;

  struct Forwarded {
    Forwarded(Links& links, NodeId peer, ErrandPtr its_errand)
        : to(peer), errand(std::move(its_errand)), watch(links, peer) {}
    NodeId to;
    ErrandPtr errand;
    Watch watch;
  };

  void try_next(const ErrandPtr& errand);
  void ask_pool(const ErrandPtr& errand);
  void on_reply(const ErrandPtr& errand, Reply::Body reply);

  Office& office_;
  JobDesk& jobs_;
  std::map<RequestId, Forwarded> forwarded_;
};

}  // namespace potluck
