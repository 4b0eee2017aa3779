// What a command asks of its node over the control socket. Each request gets one reply.
#pragma once

#include <variant>
#include <vector>

#include "protocol/editions.hpp"
#include "protocol/job.hpp"
#include "protocol/note.hpp"
#include "protocol/standing.hpp"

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

// One node's copy of a ledger. That node is `status.lead`.
struct Sighting {
  Part part{};
  Standing standing;
  JobStatus status;
};

// What the pool answered to a question.
struct Survey {
  std::vector<NodeStatus> nodes;
  std::vector<JobStatus> jobs;
  std::vector<Sighting> sightings;  // Between nodes, in place of the jobs.
  std::vector<Passport> keepers;    // Of those, so that the asker can reach them.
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

struct Shutdown {  // Survey, of the jobs that no other keeper can carry on.
  bool at_once = false;
};

// The job's stored inputs must be in its folder already.
struct Submit {  // JobStatus, once the job is safe.
  JobSpec spec;
};

enum class Scope : std::uint8_t {
  latest,   // The newest that was submitted here.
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
  arrival,   // Whatever is not among those taken.
  unbroken,  // The same, but only up to the first task that may yet end.
  task,      // Whatever comes after a given task.
  failures,  // Only those.
};
constexpr Order last_of(Order /*kind*/) { return Order::failures; }

struct Follow {  // Progress.
  JobId job{};
  Order order{};
  std::uint32_t after = 0;
  std::uint32_t limit = 0;
  Duration patience{};  // How long to wait for news.
  LiveOutput seen;      // Without the bytes.
  Editions taken;
};

struct Cancel {  // JobStatus.
  JobId job{};
};

struct Retry {  // JobStatus.
  JobId job{};
  std::uint32_t retried = 0;  // As the asker last saw it, so that asking twice retries once.
};

struct Remove {  // Done.
  JobId job{};
};

struct Explain {  // Explanation.
  JobId job{};
  Task task{};  // 0 for the whole job.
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
                            request::Cancel, request::Fetch, request::Retry, request::Remove, request::Explain>;
  Body body;
  std::optional<NodeId> lead;  // Whom to try first, for requests about a job.
};

struct Done {};

struct Refusal {
  std::string reason;
  bool passing = false;         // Asking again may succeed.
  std::vector<NodeId> keepers;  // Between nodes: whom to ask instead.
};

struct Progress {
  JobStatus status;
  std::vector<Result> results;  // In order of task.
  bool more = false;            // Others were left out for lack of room.
  LiveOutput live;
};

// A holder's share of the tasks that were asked about.
struct Whereabouts {
  std::string node_name;
  std::uint32_t running = 0;
  std::uint32_t held = 0;  // Those that run included.
  Duration longest{};      // For which one has been running.
  std::string trouble;
};

struct Explanation {
  JobStatus status;
  Halt halt{};
  std::vector<Whereabouts> holders;
  std::vector<Note> notes;  // The first few, without their checkpoints' contents.
};

struct Reply {
  using Body = std::variant<std::monostate, Done, Refusal, Ticket, Survey, JobStatus, Signed, Progress, Explanation>;
  Body body;
};

}  // namespace potluck
