// What nodes say to each other. docs/design.md tells how the messages fit together.
#pragma once

#include <boost/mp11/algorithm.hpp>

#include <memory>
#include <variant>
#include <vector>

#include "protocol/control.hpp"
#include "protocol/task_set.hpp"

namespace potluck {

inline constexpr std::uint32_t protocol_version = 2;
inline constexpr std::uint32_t oldest_protocol_version = 2;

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

// Asks a node that cannot be dialled to call.
struct Summons {
  NodeId node;
  Passport caller;
};

struct Wave {
  RequestId id{};
  Duration budget{};
  std::optional<JobRange> jobs;  // Without any of these, the question is who is there.
  RosterPtr news;                // A new lead's, for its holders.
  std::optional<Summons> summons;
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
  bool suspect = false;  // Nodes have died under it, so it runs by itself, once the lead knows.
};

struct Batch {
  RequestId id{};
  RequestId answers{};  // A StealRequest, CopyRequest or Claim.
  JobId job{};
  std::shared_ptr<const Description> description;  // The first time on a link.
  RosterPtr roster;                                // Then too, and after each change.
  TaskSet tasks;
  std::vector<Repeat> repeats;  // Those that have a past.
  std::uint32_t threshold = 0;  // If not 0: decline with this many tasks per slot present.
  bool copy = false;            // The task also stays where it is.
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

// What one slot is busy with.
struct Run {
  TaskSet tasks;  // One after another.
  Attempt attempt{};
  bool begun = false;  // Otherwise it waits for files or for a permit.
  Duration age{};

  [[nodiscard]] bool is_sound() const {
    return !tasks.empty() && tasks.size() <= limits::group && age >= 0s && age < 24h * 36'500;
  }
};

// Asks for leave to start a task, or gives it.
struct Permit {
  Task task{};
  RequestId id{};
  Attempt attempt{};
  std::optional<Checkpoint> checkpoint;
};

struct Report {
  JobId job{};
  Version version;         // Of the holder's roster.
  bool returning = false;  // The first on this link, or to this lead.
  TaskSet claimed;         // All that the holder answers for, results not yet acknowledged included.
  std::vector<Run> runs;
  std::uint32_t waiting = 0;
  std::uint32_t spare = 0;  // Slots that it offers for copies.
  std::vector<HandOff> passed;
  std::vector<Result> results;
  std::vector<Note> checkpoints;
  std::vector<Permit> wanted;
  std::vector<Permit> unused;  // Were asked for, and will never be acted on.
  std::string fault;           // Why the holder cannot start the tasks just now, if it cannot.
};

enum class Bar : std::uint8_t { unchanged, imposed, lifted };
constexpr Bar last_of(Bar /*kind*/) { return Bar::lifted; }

struct Ack {
  JobId job{};
  std::uint32_t retried = 0;
  TaskSet done;               // These have a result that is safe.
  TaskSet rejected;           // The holder could not produce the files of these.
  TaskSet doubled;            // Others hold these too, so give up those that have not started.
  TaskSet dropped;            // Give these up, unless they have ended.
  TaskSet saved;              // The lead has done with the checkpoints of these.
  std::vector<Repeat> spent;  // These attempts failed, and their tasks get another.
  std::vector<Permit> permits;
  Bar bar{};                // On taking the job's tasks.
  std::vector<Hint> hints;  // Whom the holder might balance with.
};

struct Live {
  JobId job{};
  LiveOutput output;
};

// Keeping. An Inquiry is answered with a Roster, and so is any message that shows its sender to be out of date.

struct Inquiry {
  Roster roster;  // Without passports. If the sender has a ledger, the lead appoints it.
};

// Begins a session, in which the lead pulls what it lacks and then sends all that the other does.
struct Appoint {
  RequestId session{};
  Roster roster;
  std::shared_ptr<const Description> description;
};

struct Inventory {
  JobId job{};
  RequestId session{};
  Verdict verdict{};
  Editions editions;
  TaskSet noted;
  std::vector<NodeId> strays;  // May have copies that the lead does not know of.
};

struct Pull {
  JobId job{};
  RequestId session{};
  TaskSet tasks;
};

struct Pulled {
  JobId job{};
  RequestId session{};
  Page page;
  TaskSet rest;
};

struct Entries {
  JobId job{};
  RequestId session{};
  RosterPtr roster;  // If it has changed.
  Page page;
  std::uint64_t serial = 0;  // With this, every change up to that one has been sent.
  bool whole = false;        // And there has been none since.
  std::uint64_t migrations = 0;
  std::uint32_t deaths = 0;
  std::optional<Report> own;  // What the lead holds itself, if that has changed.
};

struct Confirm {
  JobId job{};
  RequestId session{};
  std::uint64_t serial = 0;
  std::uint64_t weight = 0;  // Of the page, which is durable now.
  bool failed = false;       // It could not have the files, and gives up the session.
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
                             Ack, Live, ChunkRequest, Chunk, Forward, Answer, Roster, Inquiry, Appoint, Inventory, Pull,
                             Pulled, Entries, Confirm>;

template <class Kind>
inline constexpr std::size_t kind_of = boost::mp11::mp_find<Message, Kind>::value;

struct Envelope {
  std::uint64_t load_number = 0;
  Load load;  // Every message tells the sender's load.
  Message body;
};

}  // namespace potluck
