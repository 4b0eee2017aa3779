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

// No node that could answer is within reach just now.
class OutOfReach : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr Duration takeover_patience = 15s;
inline constexpr Duration restart_patience = 60s;

// Pauses between tries, ever longer.
class Patience {
 public:
  explicit Patience(Duration limit) : limit_(limit) {}

  [[nodiscard]] Duration spent() const { return host::now().instant - began_; }

  // False, at once, if the limit has passed.
  bool pause() const;  // NOLINT(modernize-use-nodiscard): one without a limit has no use for it.

 private:
  Duration limit_;
  Instant began_ = host::now().instant;
};

// Tries again for as long as it may take another keeper to step in.
template <class Try>
auto hold_out(Try attempt) {
  for (const Patience patience(takeover_patience);;) {
    try {
      return attempt();
    } catch (const OutOfReach&) {
      if (!patience.pause()) throw;
    }
  }
}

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
    if (refusal != nullptr && refusal->passing) throw OutOfReach(refusal->reason);
    throw std::runtime_error(refusal != nullptr ? refusal->reason : "the node is of another release; restart it");
  }

  template <class Expected>
  Expected ask_keeper(const JobStatus& job, const Request::Body& body) {
    return hold_out([&] { return ask<Expected>(body, job.lead); });
  }

  // False once the node has stopped, even if it has started again since.
  [[nodiscard]] bool is_connected() const;

  // Waits for the node to start again, and says so. Throws NodeGone if it does not in time.
  void reconnect();

  // Tries again whenever the node restarts.
  template <class Try>
  auto across_restarts(Try attempt) {
    for (;; reconnect()) {
      try {
        return attempt();
      } catch (const NodeGone&) {
        socket_ = {};
      }
    }
  }

  // By id, the start of one, or "last". Throws BadInput unless exactly one job matches.
  JobStatus find_job(const std::string& name);
  JobSpec describe(const JobStatus& job);

  // Makes the results' stored contents readable in the job's folder.
  void fetch(const JobStatus& job, std::vector<Blob> blobs);
  [[nodiscard]] host::Folder folder(JobId job) const { return {folders_.get(), job}; }

  // Stops the node, by force if it does not answer. Returns the jobs that no other keeper can carry on.
  std::vector<JobStatus> stop_node(bool at_once);

 private:
  void connect();
  [[nodiscard]] NodeGone node_gone() const;
  bool await_reply(Duration patience);
  Reply receive();
  Reply exchange(const Request& request);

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
