// One life of a real node: `potluck up --foreground`, as a child that cannot outlive the testbed.
#pragma once

#include <map>

#include "node/host/home.hpp"
#include "testbed/model/stage.hpp"
#include "testbed/real/clockwork.hpp"
#include "testbed/real/process.hpp"
#include "testbed/real/socket_owner.hpp"

namespace potluck::testbed {

// As this program's first argument: become the program that follows, and die with the parent.
inline constexpr std::string_view tied_command = "__tied";
[[noreturn]] void run_tied(std::span<const std::string> words);

class NodeProcess {
 public:
  struct Handlers {
    std::function<void(std::string_view)> on_log_line;  // Without its time.
    std::function<void(const std::string& last_words)> on_exit;
  };

  NodeProcess(Clockwork& clockwork, const host::Home& home, const std::vector<std::string>& options, Handlers handlers);

  void signal(int number) const;
  [[nodiscard]] bool has_socket(std::uint64_t inode) const { return sockets_ && sockets_->has(inode); }

  // Waits for the node to be ready.
  void ask(const Request& request, Stage::OnReply on_reply);

  // Those of the requests that are still open. Nothing more is heard of them.
  std::vector<Stage::OnReply> abandon_requests();

 private:
  struct Call {
    Bytes request;
    Stage::OnReply on_reply;
    host::StreamPtr stream;
  };

  void on_output(std::string_view& received);
  void place(std::uint64_t id);
  void conclude(std::uint64_t id, Reply reply);

  Clockwork& clockwork_;
  const host::Home& home_;
  Handlers handlers_;
  std::optional<Process> process_;
  host::StreamPtr log_;
  std::string last_line_;
  std::optional<WatchedSockets> sockets_;  // Once it is ready.
  std::map<std::uint64_t, Call> calls_;
  std::uint64_t last_call_ = 0;
};

}  // namespace potluck::testbed
