// What every part of a keeper shares.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "node/core/file_exchange.hpp"
#include "overlay/waves.hpp"

namespace potluck {

class Holder;

// The parts that look after a job do what is due whenever the job has been touched, so they need no timers.
struct Office {
  Context& context;
  View& view;
  Links& links;
  Waves& waves;
  Journal& journal;
  FileExchange& files;
  Holder& holder;
  std::set<JobId> touched;
  Lookup<JobId, Instant> alarms;  // The earliest of each job.

  [[nodiscard]] Instant now() const { return context.now(); }
  [[nodiscard]] NodeId self() const { return context.self(); }
  void touch(JobId job) { touched.insert(job); }

  // True if the time has come. Otherwise the job is touched then, or sooner.
  bool is_due(JobId job, Instant when);
};

// Makes callbacks that do nothing once their owner has gone.
class Lifetime {
 public:
  template <class Action>
  [[nodiscard]] auto guard(Action action) const {
    return [alive = std::weak_ptr(token_), action = std::move(action)]<class... Values>(Values&&... values) mutable {
      if (!alive.expired()) action(std::forward<Values>(values)...);
    };
  }

 private:
  std::shared_ptr<bool> token_ = std::make_shared<bool>();
};

// Holds a peer to the working patience for as long as it lasts.
class Watch {
 public:
  Watch(Links& links, NodeId peer) : links_(links), peer_(peer) { links_.watch(peer_); }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { links_.unwatch(peer_); }

 private:
  Links& links_;
  NodeId peer_;
};

}  // namespace potluck
