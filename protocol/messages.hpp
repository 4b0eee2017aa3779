// What nodes say to each other. docs/design.md tells how the messages fit together.
#pragma once

#include <boost/mp11/algorithm.hpp>

#include <memory>
#include <variant>
#include <vector>

#include "protocol/control.hpp"
#include "protocol/task_set.hpp"

namespace potluck {

inline constexpr std::uint32_t protocol_version = 1;
inline constexpr std::uint32_t oldest_protocol_version = 1;

// Drawn at each start. Unlike the boot counter, it is not copied with a home.
enum class LifeId : std::uint64_t {};

// Travels inside the handshake.
struct Greeting {
  std::uint32_t version = protocol_version;
  std::uint32_t oldest_version = oldest_protocol_version;
  Passport passport;
  LifeId life{};
  Duration age{};  // Of that life.
};

// Links

struct Ping {
  Instant sent{};
  bool needed = false;  // The sender depends on this link, so it is not idle.
};

struct Pong {
  Instant sent{};  // Zero if nobody asked.
};

struct Goodbye {
  bool idle = false;  // The link is closing, but the node stays.
  std::string reason;
  bool refused = false;  // The node stays, but will not have this link.
  bool twin = false;     // That is because a machine that started earlier has the receiver's key.
};

// Membership

struct Enrol {
  TicketSecret secret;
};

struct Enrolled {
  std::vector<Signed> chain;
};

struct Befriend {
  bool wanted = false;
  bool crowded = false;  // The sender has neighbours enough, so please choose another.
};

struct Gossip {
  std::vector<Hint> hints;
  std::vector<Passport> passports;
  std::vector<NodeId> wanted;  // Whose passports the sender lacks.
};

struct Wave {
  RequestId id{};
  Duration budget{};
  std::optional<JobRange> jobs;  // Without it, the question is who is there.
};

struct Echo {
  RequestId id{};
  Survey survey;
};

// Balancing

struct Description {
  Signed spec;
  Passport origin;
};

struct Repeat {
  Task task{};
  Attempt attempt{};
};

struct Batch {
  RequestId id{};
  RequestId answers{};  // A StealRequest, CopyRequest or Claim.
  JobId job{};
  std::shared_ptr<const Description> description;  // The first time on a link.
  TaskSet tasks;
  std::vector<Repeat> repeats;  // Those past their first attempt.
  std::uint32_t threshold = 0;  // If not 0: decline with this many tasks per slot present.
};

enum class Verdict : std::uint8_t { declined, accepted, undescribed };
constexpr Verdict last_of(Verdict /*kind*/) { return Verdict::undescribed; }

struct Receipt {
  RequestId batch{};
  Verdict verdict{};
};

struct StealRequest {
  RequestId id{};
  std::uint32_t at_most = 0;
  std::uint32_t threshold = 0;  // Give only with more than this many tasks per slot present.
  bool standing = false;        // With nothing to give, send Wake when there is.
};

struct CopyRequest {
  RequestId id{};
  std::uint32_t copies = 0;  // At most this many at once, the original included.
};

struct NoWork {
  RequestId answers{};
};

struct Wake {};

struct Reservation {
  RequestId id{};
};

struct Claim {
  RequestId id{};
  RequestId reservation{};
};

struct Withdrawal {
  RequestId reservation{};
};

// Custody

struct HandOff {
  NodeId to;
  TaskSet tasks;
};

struct Report {
  JobId job{};
  TaskSet claimed;  // All that the holder answers for, results not yet acknowledged included.
  TaskSet running;
  std::uint32_t waiting = 0;
  std::vector<HandOff> passed;
  std::vector<Result> results;
  std::string fault;  // Why the holder cannot start the tasks just now, if it cannot.
};

struct Ack {
  JobId job{};
  TaskSet done;      // These have a durable result.
  TaskSet rejected;  // The holder could not produce the files of these, and must run them again.
  bool over = false;
  std::vector<Hint> hints;  // Whom the holder might balance with.
};

struct Live {
  JobId job{};
  LiveOutput output;
};

// Files

struct ChunkRequest {
  JobId job{};
  Hash hash;
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
};

struct Chunk {
  ChunkRequest request;
  Bytes bytes;  // Fewer than asked for if the peer does not have the file.
};

// A client's request on its way to the job's lead, and the reply on its way back.

struct Forward {
  RequestId id{};
  Request request;
};

struct Answer {
  RequestId id{};
  Reply reply;
};

// A message from a newer release decodes as std::monostate, and is ignored.
using Message = std::variant<std::monostate, Ping, Pong, Goodbye, Enrol, Enrolled, Befriend, Gossip, Wave, Echo, Batch,
                             Receipt, StealRequest, CopyRequest, NoWork, Wake, Reservation, Claim, Withdrawal, Report,
                             Ack, Live, ChunkRequest, Chunk, Forward, Answer>;

template <class Kind>
inline constexpr std::size_t kind_of = boost::mp11::mp_find<Message, Kind>::value;

struct Envelope {
  std::uint64_t load_number = 0;
  Load load;  // Every message tells the sender's load.
  Message body;
};

}  // namespace potluck
