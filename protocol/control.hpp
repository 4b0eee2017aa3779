// What a command asks of its node over the control socket. Each request gets one reply.
#pragma once

#include <variant>
#include <vector>

#include "protocol/job.hpp"
#include "protocol/result.hpp"

namespace potluck {

struct Ticket {
  NodeId issuer;
  TicketSecret secret;
  std::vector<Address> addresses;
};

struct NodeStatus {
  NodeId id;
  Role role{};
  Profile profile;
  Load load;
  bool gone = false;
};

// What the pool answered to a question.
struct Survey {
  std::vector<NodeStatus> nodes;
  std::vector<JobStatus> jobs;
  std::vector<Passport> leads;  // Of those jobs, so that the asker can reach them.
};

namespace request {

struct Identify {};   // Survey, of this node alone.
struct ListNodes {};  // Survey.

struct Invite {  // Ticket.
  Role role{};
  std::uint32_t uses = 1;
  Duration lifetime{};
};

struct Join {  // Done.
  Ticket ticket;
};

struct Shutdown {  // Survey, of the jobs that now wait for this node.
  bool at_once = false;
};

// The job's stored inputs must be in its folder already.
struct Submit {  // JobStatus, once the job is durable.
  JobSpec spec;
};

enum class Scope : std::uint8_t {
  latest,   // This node's newest job.
  nearest,  // This node's jobs, or the pool's if none here matches.
  pool,
};
constexpr Scope last_of(Scope /*kind*/) { return Scope::pool; }

struct FindJobs {  // Survey.
  JobRange range;
  Scope scope{};
};

struct Describe {  // Signed, holding the JobSpec.
  JobId job{};
};

enum class Order : std::uint8_t {
  arrival,   // The cursor counts results.
  unbroken,  // The cursor is the last task seen. Stops at a task that may yet end.
  task,      // The same, but skips such tasks.
};
constexpr Order last_of(Order /*kind*/) { return Order::task; }

struct Follow {  // Progress.
  JobId job{};
  Order order{};
  std::uint32_t cursor = 0;
  std::uint32_t limit = 0;
  Duration patience{};  // How long to wait for news.
  LiveOutput seen;      // Without the bytes.
};

struct Cancel {  // JobStatus.
  JobId job{};
};

// Brings stored contents into the job's folder here, until the client disconnects.
struct Fetch {  // Done.
  JobId job{};
  std::vector<Blob> blobs;
};

}  // namespace request

struct Request {
  using Body = std::variant<std::monostate, request::Identify, request::ListNodes, request::Invite, request::Join,
                            request::Shutdown, request::Submit, request::FindJobs, request::Describe, request::Follow,
                            request::Cancel, request::Fetch>;
  Body body;
  std::optional<NodeId> lead;  // Who keeps the job, for requests about one.
};

struct Done {};

struct Refusal {
  std::string reason;
};

struct Progress {
  JobStatus status;
  std::vector<Result> results;
  std::uint32_t cursor = 0;
  LiveOutput live;
};

struct Reply {
  using Body = std::variant<std::monostate, Done, Refusal, Ticket, Survey, JobStatus, Signed, Progress>;
  Body body;
};

}  // namespace potluck
