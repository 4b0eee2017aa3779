// The sender and the receiver policy, side by side on each node.

#include "balancing/policies.hpp"

namespace potluck::balancing {
namespace {

class Symmetric final : public Policy {
 public:
  explicit Symmetric(Parameters& parameters) : sender_(make_sender(parameters)), receiver_(make_receiver(parameters)) {}

  void on_arrival(JobId job, std::uint32_t count) override { sender_->on_arrival(job, count); }

  void on_outcome(const Outcome& outcome) override {
    sender_->on_outcome(outcome);
    receiver_->on_outcome(outcome);
  }

  void decide(const Situation& situation, Decision& decision) override {
    sender_->decide(situation, decision);
    receiver_->decide(situation, decision);
  }

 private:
  PolicyPtr sender_;
  PolicyPtr receiver_;
};

}  // namespace

PolicyPtr make_symmetric(Parameters& parameters) { return std::make_unique<Symmetric>(parameters); }

}  // namespace potluck::balancing
