// The policies by name, with their parameters. docs/policies.md describes each.
#pragma once

#include <expected>
#include <map>
#include <memory>
#include <string>

#include "balancing/policy.hpp"

namespace potluck::balancing {

// The KEY=VALUE pairs after a policy's name. A policy reads each that it knows, giving its default.
class Parameters {
 public:
  explicit Parameters(std::string_view text);

  std::uint32_t number(const std::string& key, std::uint32_t fallback, std::uint32_t least);
  Duration duration(const std::string& key, Duration fallback);
  std::string choice(const std::string& key, const std::vector<std::string>& choices);  // The first is the default.

  // A bad value, or a key that nothing has read. Empty if all is well.
  [[nodiscard]] std::string problem() const;

 private:
  const std::string* read(const std::string& key);

  std::map<std::string, std::string> values_;
  std::vector<std::string> known_;
  std::string problem_;
};

using PolicyPtr = std::unique_ptr<Policy>;

// From NAME[:KEY=VALUE,...]. The error names the cause and the choices.
std::expected<PolicyPtr, std::string> make_policy(std::string_view text);

PolicyPtr make_adaptive(Parameters& parameters);
PolicyPtr make_cluster_aware_stealing(Parameters& parameters);
PolicyPtr make_k_site(Parameters& parameters);
PolicyPtr make_none(Parameters& parameters);
PolicyPtr make_random_stealing(Parameters& parameters);
PolicyPtr make_receiver(Parameters& parameters);
PolicyPtr make_sender(Parameters& parameters);
PolicyPtr make_symmetric(Parameters& parameters);
PolicyPtr make_work_queue_with_replication(Parameters& parameters);

}  // namespace potluck::balancing
