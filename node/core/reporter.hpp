// Tells each job's lead what this node has finished, holds and has passed on. A result stays here until
// the lead says that it is safe, and goes again on every new link and to every new lead.
#pragma once

#include <map>

#include "node/core/local_queue.hpp"

namespace potluck {

inline bool is_nearly_through(std::uint32_t waiting, const Profile& holder) { return waiting <= 2 * holder.slots; }

class Reporter {
 public:
  Reporter(Context& context, View& view, Links& links, FileExchange& files, LocalQueue& queue, bool takes_copies)
      : context_(context), view_(view), links_(links), files_(files), queue_(queue), takes_copies_(takes_copies) {}

  // The next report will say so.
  void changed(Holding& holding);
  void ended(Holding& holding, Result result);

  // The lead hears of these at once: a task may bring its node down the next moment.
  void began(Holding& holding);
  void hurry(const Holding& holding) { urgent_[holding.id()] = true; }

  // Says everything again.
  void start_afresh(Holding& holding);

  // Returns the tasks that had one.
  TaskSet discard_results(Holding& holding, const TaskSet& tasks);

  // Sends what should not wait.
  void flush();
  [[nodiscard]] bool has_urgent() const { return !urgent_.empty(); }

  // Whether a lead that is within reach has yet to take over results or checkpoints.
  [[nodiscard]] bool awaits_acknowledgement() const;

 private:
  void report_at(Holding& holding, Instant when);
  void report(Holding& holding, bool with_results);
  Report next_report(Holding& holding, bool with_results);

  Context& context_;
  View& view_;
  Links& links_;
  FileExchange& files_;
  LocalQueue& queue_;
  bool takes_copies_;
  std::map<JobId, bool> urgent_;  // Whether results go too.
};

}  // namespace potluck
