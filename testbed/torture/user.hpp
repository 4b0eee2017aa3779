// Whoever submitted a job. They follow it, and cancel, retry or remove it, each time at any node that is up.
#pragma once

#include <set>

#include "testbed/torture/storm.hpp"

namespace potluck::torture {

class User {
 public:
  User(sim::SimulatedPool& pool, const JobPlan& plan, Narrate narrate)
      : pool_(pool), plan_(plan), narrate_(std::move(narrate)), random_(std::to_underlying(plan.spec.id)) {}

  void submit();

  std::function<void()> on_acknowledged;
  std::function<void(Task)> on_second_result;  // Of a task that was not retried.

  [[nodiscard]] const JobPlan& plan() const { return plan_; }
  [[nodiscard]] bool acknowledged() const { return acknowledged_; }
  [[nodiscard]] bool is_content() const;  // They have had every answer.
  [[nodiscard]] std::uint32_t retries_asked() const { return retries_asked_; }
  [[nodiscard]] bool asked_to(Action::Kind kind) const { return asked_.contains(kind); }
  [[nodiscard]] std::optional<Action::Kind> last_confirmed() const { return last_confirmed_; }
  [[nodiscard]] const std::map<Task, Bytes>& delivered() const { return delivered_; }  // Each one's stdout.

  // Follows the job to its end once more, from where they had got to.
  void follow();

 private:
  void ask(const Request::Body& request, const std::function<void(Reply::Body&)>& on_answer);
  void take(const Progress& progress);
  void act();
  void carry_out(Action::Kind kind, const Request::Body& request);

  sim::SimulatedPool& pool_;
  const JobPlan& plan_;
  Narrate narrate_;
  Random random_;
  Duration pause_{};
  std::optional<NodeId> server_;
  bool acknowledged_ = false;
  bool following_ = false;
  std::size_t actions_done_ = 0;
  std::uint32_t retries_asked_ = 0;
  std::set<Action::Kind> asked_;
  std::optional<Action::Kind> last_confirmed_;
  Editions taken_;
  std::map<Task, Bytes> delivered_;
};

}  // namespace potluck::torture
