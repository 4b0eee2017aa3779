// Every task runs where it was submitted.

#include "balancing/policies.hpp"

namespace potluck::balancing {
namespace {

class None final : public Policy {
 public:
  void decide(const Situation& /*situation*/, Decision& /*decision*/) override {}
  [[nodiscard]] bool shares() const override { return false; }
};

}  // namespace

PolicyPtr make_none(Parameters& /*parameters*/) { return std::make_unique<None>(); }

}  // namespace potluck::balancing
