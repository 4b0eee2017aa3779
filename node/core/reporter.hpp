// Tells each job's lead what this node has finished, holds and has passed on. A result stays here until
// the lead says that it is durable, and goes again on every new link.
#pragma once

#include <set>

#include "node/core/local_queue.hpp"

namespace potluck {

inline bool is_nearly_through(std::uint32_t waiting, const Profile& holder) { return waiting <= 2 * holder.slots; }

class Reporter {
 public:
  Reporter(Context& context, View& view, Links& links, LocalQueue& queue)
      : context_(context), view_(view), links_(links), queue_(queue) {}

  // The next report will say so.
  void changed(Holding& holding);
  void ended(Holding& holding, Result result);

  // Returns the tasks that had one.
  TaskSet discard_results(Holding& holding, const TaskSet& tasks);

  void on_peer_up(NodeId peer);
  void on_peer_down(NodeId peer);

  // Sends what should not wait.
  void flush();
  void hurry_all();
  [[nodiscard]] bool awaits_acknowledgement() const;

 private:
  void report_at(Holding& holding, Instant when);
  void report(Holding& holding);
  static Report next_report(Holding& holding);

  Context& context_;
  View& view_;
  Links& links_;
  LocalQueue& queue_;
  std::set<JobId> urgent_;
};

}  // namespace potluck
