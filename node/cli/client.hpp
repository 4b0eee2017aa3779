// A command's connection to its node, and the starting and stopping of that node.
#pragma once

#include <stdexcept>

#include "node/host/folder.hpp"
#include "node/host/home.hpp"
#include "protocol/control.hpp"

namespace potluck::cli {

inline constexpr std::string_view daemon_command = "__node";

class NodeGone : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Client {
 public:
  // Throws unless a node is running.
  explicit Client(const host::Home& home);

  // A refusal, or any other reply than an `Expected`, is thrown.
  template <class Expected>
  Expected ask(Request::Body body, std::optional<NodeId> lead = std::nullopt) {
    Reply reply = exchange({std::move(body), lead});
    if (auto* expected = std::get_if<Expected>(&reply.body)) return std::move(*expected);
    const auto* refusal = std::get_if<Refusal>(&reply.body);
    throw std::runtime_error(refusal != nullptr ? refusal->reason : "the node is of another release; restart it");
  }

  // By id, the start of one, or "last". Throws BadInput unless exactly one job matches.
  JobStatus find_job(const std::string& name);
  JobSpec describe(const JobStatus& job);

  // Makes the results' stored contents readable in the job's folder.
  void fetch(const JobStatus& job, std::vector<Blob> blobs);
  [[nodiscard]] host::Folder folder(JobId job) const { return {folders_.get(), job}; }

  // Stops the node, by force if it does not answer. Returns its unfinished jobs.
  std::vector<JobStatus> stop_node(bool at_once);

 private:
  Reply exchange(const Request& request, std::optional<Duration> patience = std::nullopt);

  const host::Home& home_;
  host::Fd socket_;
  host::Fd folders_;
};

enum class Start : std::uint8_t { was_running, started, restarted };

// Sees to it that a node runs with its remembered settings and these changes.
Start ensure_node(const host::Home& home, const config::SettingsText& changes = {});

// The background node's own main, given the arguments after `daemon_command`.
int run_background_node(std::span<const std::string> arguments);

}  // namespace potluck::cli
