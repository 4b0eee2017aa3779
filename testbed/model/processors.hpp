// The machines' processors. They decide when a task is done, be it simulated or a real process, and they
// record every start of one.
#pragma once

#include <functional>

#include "protocol/agenda.hpp"
#include "testbed/model/history.hpp"

namespace potluck::testbed {

class Processors {
 public:
  Processors(Agenda& agenda, std::vector<Execution>& executions) : agenda_(agenda), executions_(executions) {}

  // The execution's number is the count of those before it.
  std::uint32_t start(Execution execution, Duration work, std::function<void()> on_finished);

  // Both pass over what has ended already.
  void stop(std::uint32_t number, Execution::Ending ending = Execution::Ending::stopped) { end(number, ending); }
  void kill_all(NodeIndex node);

  // Of each slot. It is 1 until set; at 0, tasks stand still.
  void set_speed(NodeIndex node, double speed);

  // Brings the records of running tasks up to the present.
  void count_work();
  [[nodiscard]] bool any_advancing() const;

 private:
  struct Run {
    std::uint32_t number = 0;
    Duration work{};
    Instant due{};
    std::function<void()> on_finished;
  };

  struct Processor {
    double speed = 1;
    std::vector<Run> runs;
  };

  Processor& of(NodeIndex node);
  void count_work(const Processor& processor);
  void schedule(Run& run, double speed);
  void end(std::uint32_t number, Execution::Ending ending);

  Agenda& agenda_;
  std::vector<Execution>& executions_;
  std::vector<Processor> processors_;
};

}  // namespace potluck::testbed
