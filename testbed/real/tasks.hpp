// The tasks of a real run. Each is a process in its node's sandbox that calls the testbed and waits to be told
// that its work is done, or to save a checkpoint. So a hundred nodes need no hundred cores, a node can be made slow,
// and the testbed sees every start and every kill for itself.
#pragma once

#include <map>

#include "testbed/model/director.hpp"
#include "testbed/real/clockwork.hpp"

namespace potluck::testbed {

// The main function of `task_program`, which is this program under another name.
int run_task(std::span<const std::string> arguments);

class TaskServer {
 public:
  // Fills `directory`, which nodes must then expose.
  TaskServer(World& world, Clockwork& clockwork, const Director& director, const std::string& directory);

 private:
  struct Caller {
    host::StreamPtr stream;
    std::optional<std::uint32_t> execution;
    std::uint64_t checkpoint_bytes = 0;
  };

  void on_call(host::Fd socket);
  void on_greeting(std::uint64_t id, std::string_view greeting);
  void order_to_save(std::uint64_t id);

  World& world_;
  Clockwork& clockwork_;
  const Director& director_;
  host::ActivityPtr accepting_;
  std::map<std::uint64_t, Caller> callers_;
  std::uint64_t last_caller_ = 0;
};

}  // namespace potluck::testbed
