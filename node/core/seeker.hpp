// A keeper that has no lead. It asks the others, and takes over once none of them has a lead or comes before it.
// Nothing rests on its getting this right: two leads cost only repeated work, and merge when they meet.
#pragma once

#include "node/core/ledger.hpp"

namespace potluck {

class Seeker {
 public:
  using OnSurvey = std::function<void(const Survey&)>;

  // With a lead that it has just seen go, it neither waits for that one nor asks the whole pool.
  Seeker(Office& office, Ledger& ledger, std::optional<NodeId> gone, OnSurvey on_survey);

  void on_answer(NodeId peer, Part part);

  // True when it is to lead.
  bool settle();

 private:
  void ask_keepers();
  void ask_pool();
  [[nodiscard]] bool must_defer() const;

  Office& office_;
  Ledger& ledger_;
  std::optional<NodeId> gone_;
  OnSurvey on_survey_;
  std::map<NodeId, Part> answers_;
  std::map<NodeId, Watch> unanswered_;
  enum class Wave : std::uint8_t { due, out, done } wave_ = Wave::due;
  bool pool_has_lead_ = false;
  Instant asked_at_{};
  std::uint32_t rounds_ = 0;
  std::uint32_t deferrals_ = 0;
  Lifetime lifetime_;
};

}  // namespace potluck
