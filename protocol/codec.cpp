#include "protocol/codec.hpp"

// clang-format off
#include "protocol/mapping.hpp"
#include <capnp/message.h>
#include <capnp/serialize.h>
// clang-format on

#include <array>
#include <cstring>

#include "protocol/messages.hpp"
#include "protocol/records.hpp"
#include "protocol/schema/local.capnp.h"
#include "protocol/schema/peer.capnp.h"
#include "protocol/slot.hpp"

namespace potluck {
namespace mapping {

// values.capnp
MAP(NodeId, FIELD(High, high), FIELD(Low, low));
MAP(JobRange, FIELD(First, first), FIELD(Last, last));
MAP(Signed, FIELD(Body, body), FIELD(Signature, signature));
MAP(PublicKeys, FIELD(Signing, signing), FIELD(Exchange, exchange));
MAP(Certificate, FIELD(Keys, keys), FIELD(Role, role), FIELD(Pool, pool));
MAP(Address, FIELD(Host, host), FIELD(Port, port));
MAP(Label, FIELD(Key, key), FIELD(Value, value));
MAP(Profile, FIELD(Boot, boot), FIELD(Revision, revision), FIELD(Name, name), FIELD(Cluster, cluster),
    FIELD(Release, release), FIELD(Addresses, addresses), FIELD(Labels, labels), FIELD(Slots, slots),
    FIELD(TakesGuests, takes_guests), FIELD(AllowsNetwork, allows_network), FIELD(Keeps, keeps));
MAP(Passport, FIELD(Chain, chain), FIELD(Profile, profile));
MAP(Load, FIELD(Running, running), FIELD(Spare, spare), FIELD(Surplus, surplus), FIELD(Promised, promised),
    FIELD(Leading, leading));
MAP(Hint, FIELD(Node, node), FIELD(Boot, boot), FIELD(Revision, revision), FIELD(LoadNumber, load_number),
    FIELD(Load, load), FIELD(Age, age));
MAP(Content, FIELD(Size, size), FIELD(Stored, stored), FIELD(Hash, hash), FIELD(Bytes, bytes));
MAP(Blob, FIELD(Hash, hash), FIELD(Size, size));
MAP(File, FIELD(Path, path), FIELD(Kind, kind), FIELD(Mode, mode), FIELD(Modified, modified), FIELD(Content, content));
MAP(Piece, FIELD(Fill, fill), FIELD(Source, source), FIELD(Text, text));
MAP(Pattern, FIELD(Pieces, pieces));
MAP(ValueList, FIELD(Packed, packed), FIELD(Ends, ends));
MAP(NumberRange, FIELD(First, first), FIELD(Step, step), FIELD(Count, count), FIELD(Width, width));
MAP(Source, FIELD(List, list), FIELD(Numbers, numbers), FIELD(Paired, paired));
MAP(Variable, FIELD(Name, name), FIELD(Value, value));
MAP(Shipment, FIELD(Name, name), FIELD(Files, files));
MAP(Fingerprint, FIELD(Path, path), FIELD(Inode, inode), FIELD(Size, size), FIELD(Changed, changed));
MAP(JobSpec, FIELD(Id, id), FIELD(Origin, origin), FIELD(Submitted, submitted), FIELD(Name, name), FIELD(Words, words),
    FIELD(Environment, environment), FIELD(Sources, sources), FIELD(Repeat, repeat), FIELD(Required, required),
    FIELD(Live, live), FIELD(Mentions, mentions), FIELD(MentionsByTask, mentions_by_task), FIELD(Shipments, shipments),
    FIELD(Alias, alias), FIELD(Outputs, outputs), FIELD(Replaceable, replaceable), FIELD(Timeout, timeout),
    FIELD(Retries, retries), FIELD(MaxFails, max_fails), FIELD(Keepers, keepers), FIELD(Checkpoints, checkpoints),
    FIELD(Network, network), FIELD(Rerunnable, rerunnable));
MAP(Stamp, FIELD(Reign, reign), FIELD(Retried, retried), FIELD(Grade, grade));
MAP(Setback, FIELD(Attempt, attempt), FIELD(Node, node), FIELD(NodeName, node_name), FIELD(Boot, boot),
    FIELD(When, when), FIELD(Cause, cause), FIELD(Detail, detail));
MAP(Result, FIELD(Task, task), FIELD(Attempt, attempt), FIELD(Node, node), FIELD(NodeName, node_name),
    FIELD(Started, started), FIELD(Finished, finished), FIELD(ExitCode, exit_code), FIELD(Signal, signal),
    FIELD(Problem, problem), FIELD(Remark, remark), FIELD(Out, out), FIELD(Err, err), FIELD(Files, files),
    FIELD(Accepted, accepted), FIELD(Ending, ending), FIELD(Stamp, stamp), FIELD(History, history));
MAP(LiveOutput, FIELD(Node, node), FIELD(Attempt, attempt), FIELD(OutOffset, out_offset), FIELD(ErrOffset, err_offset),
    FIELD(Out, out), FIELD(Err, err));
MAP(Tally, FIELD(Node, node), FIELD(Name, name), FIELD(Tasks, tasks), FIELD(Failed, failed), FIELD(Work, work));
MAP(Spread, FIELD(Mean, mean), FIELD(Weighted, weighted), FIELD(P50, p50), FIELD(P90, p90), FIELD(P95, p95),
    FIELD(P99, p99), FIELD(Max, max));
MAP(JobMeasures, FIELD(Work, work), FIELD(Response, response), FIELD(Slowdown, slowdown),
    FIELD(Migrations, migrations));
MAP(JobStatus, FIELD(Id, id), FIELD(Name, name), FIELD(State, state), FIELD(Lead, lead), FIELD(Keepers, keepers),
    FIELD(Submitted, submitted), FIELD(Finished, finished), FIELD(Tasks, tasks), FIELD(Succeeded, succeeded),
    FIELD(Failed, failed), FIELD(Running, running), FIELD(Tallies, tallies), FIELD(Obstacle, obstacle),
    FIELD(Measures, measures), FIELD(Lost, lost), FIELD(Retried, retried), FIELD(Copies, copies));
MAP(Edition, FIELD(Stamp, stamp), FIELD(Tasks, tasks));
MAP(Editions, FIELD(List, list));
MAP(Checkpoint, FIELD(Generation, generation), FIELD(Content, content));
MAP(Note, FIELD(Task, task), FIELD(Attempt, attempt), FIELD(Grant, grant), FIELD(Forgiven, forgiven),
    FIELD(Setbacks, setbacks), FIELD(Checkpoint, checkpoint));
MAP(Seat, FIELD(Node, node), FIELD(Name, name));
MAP(Version, FIELD(Retried, retried), FIELD(Term, term), FIELD(Revision, revision));
MAP(Standing, FIELD(Job, job), FIELD(Origin, origin), FIELD(Version, version), FIELD(Keepers, keepers),
    FIELD(Formers, formers), FIELD(Halt, halt), FIELD(Over, over), FIELD(Finished, finished),
    FIELD(OriginHasAll, origin_has_all), FIELD(Removed, removed), coder.require(value.is_sound()));

// control.capnp
MAP(Ticket, FIELD(Issuer, issuer), FIELD(Secret, secret), FIELD(Addresses, addresses));
MAP(NodeStatus, FIELD(Id, id), FIELD(Role, role), FIELD(Profile, profile), FIELD(Load, load), FIELD(Gone, gone));
MAP(Sighting, FIELD(Part, part), FIELD(Standing, standing), FIELD(Status, status));
MAP(Survey, FIELD(Nodes, nodes), FIELD(Jobs, jobs), FIELD(Keepers, keepers), FIELD(Sightings, sightings));
MAP(request::Identify);
MAP(request::ListNodes);
MAP(request::Invite, FIELD(Role, role), FIELD(Uses, uses), FIELD(Lifetime, lifetime));
MAP(request::Join, FIELD(Ticket, ticket));
MAP(request::Shutdown, FIELD(AtOnce, at_once));
MAP(request::Submit, FIELD(Spec, spec));
MAP(request::FindJobs, FIELD(Range, range), FIELD(Scope, scope));
MAP(request::Describe, FIELD(Job, job));
MAP(request::Follow, FIELD(Job, job), FIELD(Order, order), FIELD(After, after), FIELD(Limit, limit),
    FIELD(Patience, patience), FIELD(Seen, seen), FIELD(Taken, taken));
MAP(request::Retry, FIELD(Job, job), FIELD(Retried, retried));
MAP(request::Remove, FIELD(Job, job));
MAP(request::Explain, FIELD(Job, job), FIELD(Task, task));
MAP(request::Cancel, FIELD(Job, job));
MAP(request::Fetch, FIELD(Job, job), FIELD(Blobs, blobs));
MAP(Request, FIELD(Lead, lead), CASE(Identify, request::Identify), CASE(ListNodes, request::ListNodes),
    CASE(Invite, request::Invite), CASE(Join, request::Join), CASE(Shutdown, request::Shutdown),
    CASE(Submit, request::Submit), CASE(FindJobs, request::FindJobs), CASE(Describe, request::Describe),
    CASE(Follow, request::Follow), CASE(Cancel, request::Cancel), CASE(Fetch, request::Fetch),
    CASE(Retry, request::Retry), CASE(Remove, request::Remove), CASE(Explain, request::Explain));
MAP(Done);
MAP(Refusal, FIELD(Reason, reason), FIELD(Passing, passing), FIELD(Keepers, keepers));
MAP(Progress, FIELD(Status, status), FIELD(Results, results), FIELD(More, more), FIELD(Live, live));
MAP(Whereabouts, FIELD(NodeName, node_name), FIELD(Running, running), FIELD(Held, held), FIELD(Longest, longest),
    FIELD(Trouble, trouble));
MAP(Explanation, FIELD(Status, status), FIELD(Halt, halt), FIELD(Holders, holders), FIELD(Notes, notes));
MAP(Reply, CASE(Done, Done), CASE(Refusal, Refusal), CASE(Ticket, Ticket), CASE(Survey, Survey),
    CASE(JobStatus, JobStatus), CASE(Signed, Signed), CASE(Progress, Progress), CASE(Explanation, Explanation));

// peer.capnp
MAP(Greeting, FIELD(Version, version), FIELD(OldestVersion, oldest_version), FIELD(Passport, passport),
    FIELD(Life, life), FIELD(Age, age));
MAP(Ping, FIELD(Sent, sent), FIELD(Needed, needed));
MAP(Pong, FIELD(Sent, sent));
MAP(Goodbye, FIELD(Idle, idle), FIELD(Reason, reason), FIELD(Refused, refused), FIELD(Twin, twin));
MAP(Enrol, FIELD(Secret, secret));
MAP(Enrolled, FIELD(Chain, chain));
MAP(Befriend, FIELD(Wanted, wanted), FIELD(Crowded, crowded));
MAP(Gossip, FIELD(Hints, hints), FIELD(Passports, passports), FIELD(Wanted, wanted));
MAP(Roster, FIELD(Standing, standing), FIELD(Passports, passports), FIELD(Part, part));
MAP(Summons, FIELD(Node, node), FIELD(Caller, caller));
MAP(Wave, FIELD(Id, id), FIELD(Budget, budget), FIELD(Jobs, jobs), FIELD(News, news), FIELD(Summons, summons));
MAP(Echo, FIELD(Id, id), FIELD(Survey, survey));
MAP(Description, FIELD(Spec, spec), FIELD(Origin, origin));
MAP(Repeat, FIELD(Task, task), FIELD(Attempt, attempt), FIELD(Suspect, suspect));
MAP(Batch, FIELD(Id, id), FIELD(Answers, answers), FIELD(Job, job), FIELD(Description, description),
    FIELD(Tasks, tasks), FIELD(Repeats, repeats), FIELD(Threshold, threshold), FIELD(Roster, roster),
    FIELD(Copy, copy));
MAP(Receipt, FIELD(Batch, batch), FIELD(Verdict, verdict));
MAP(StealRequest, FIELD(Id, id), FIELD(AtMost, at_most), FIELD(Threshold, threshold), FIELD(Standing, standing));
MAP(CopyRequest, FIELD(Id, id), FIELD(Copies, copies));
MAP(NoWork, FIELD(Answers, answers));
MAP(Wake);
MAP(Reservation, FIELD(Id, id));
MAP(Claim, FIELD(Id, id), FIELD(Reservation, reservation));
MAP(Withdrawal, FIELD(Reservation, reservation));
MAP(HandOff, FIELD(To, to), FIELD(Tasks, tasks));
MAP(Run, FIELD(Tasks, tasks), FIELD(Attempt, attempt), FIELD(Begun, begun), FIELD(Age, age),
    coder.require(value.is_sound()));
MAP(Permit, FIELD(Task, task), FIELD(Id, id), FIELD(Attempt, attempt), FIELD(Checkpoint, checkpoint));
MAP(Report, FIELD(Job, job), FIELD(Version, version), FIELD(Returning, returning), FIELD(Claimed, claimed),
    FIELD(Runs, runs), FIELD(Waiting, waiting), FIELD(Spare, spare), FIELD(Passed, passed), FIELD(Results, results),
    FIELD(Checkpoints, checkpoints), FIELD(Wanted, wanted), FIELD(Unused, unused), FIELD(Fault, fault));
MAP(Ack, FIELD(Job, job), FIELD(Retried, retried), FIELD(Done, done), FIELD(Rejected, rejected),
    FIELD(Doubled, doubled), FIELD(Dropped, dropped), FIELD(Saved, saved), FIELD(Spent, spent), FIELD(Permits, permits),
    FIELD(Bar, bar), FIELD(Hints, hints));
MAP(Live, FIELD(Job, job), FIELD(Output, output));
MAP(Inquiry, FIELD(Roster, roster));
MAP(Appoint, FIELD(Session, session), FIELD(Roster, roster), FIELD(Description, description));
MAP(Inventory, FIELD(Job, job), FIELD(Session, session), FIELD(Verdict, verdict), FIELD(Editions, editions),
    FIELD(Noted, noted), FIELD(Strays, strays));
MAP(Page, FIELD(Results, results), FIELD(Notes, notes));
MAP(Pull, FIELD(Job, job), FIELD(Session, session), FIELD(Tasks, tasks));
MAP(Pulled, FIELD(Job, job), FIELD(Session, session), FIELD(Page, page), FIELD(Rest, rest));
MAP(Entries, FIELD(Job, job), FIELD(Session, session), FIELD(Roster, roster), FIELD(Page, page), FIELD(Serial, serial),
    FIELD(Whole, whole), FIELD(Migrations, migrations), FIELD(Deaths, deaths), FIELD(Own, own));
MAP(Confirm, FIELD(Job, job), FIELD(Session, session), FIELD(Serial, serial), FIELD(Weight, weight),
    FIELD(Failed, failed));
MAP(ChunkRequest, FIELD(Job, job), FIELD(Hash, hash), FIELD(Offset, offset), FIELD(Size, size));
MAP(Chunk, FIELD(Request, request), FIELD(Bytes, bytes));
MAP(Forward, FIELD(Id, id), FIELD(Request, request));
MAP(Answer, FIELD(Id, id), FIELD(Reply, reply));
MAP(Envelope, FIELD(LoadNumber, load_number), FIELD(Load, load), CASE(Ping, Ping), CASE(Pong, Pong),
    CASE(Goodbye, Goodbye), CASE(Enrol, Enrol), CASE(Enrolled, Enrolled), CASE(Befriend, Befriend),
    CASE(Gossip, Gossip), CASE(Wave, Wave), CASE(Echo, Echo), CASE(Batch, Batch), CASE(Receipt, Receipt),
    CASE(StealRequest, StealRequest), CASE(CopyRequest, CopyRequest), CASE(NoWork, NoWork), CASE(Wake, Wake),
    CASE(Reservation, Reservation), CASE(Claim, Claim), CASE(Withdrawal, Withdrawal), CASE(Report, Report),
    CASE(Ack, Ack), CASE(Live, Live), CASE(ChunkRequest, ChunkRequest), CASE(Chunk, Chunk), CASE(Forward, Forward),
    CASE(Answer, Answer), CASE(Roster, Roster), CASE(Inquiry, Inquiry), CASE(Appoint, Appoint),
    CASE(Inventory, Inventory), CASE(Pull, Pull), CASE(Pulled, Pulled), CASE(Entries, Entries), CASE(Confirm, Confirm));

// local.capnp
MAP(IssuedTicket, FIELD(SecretHash, secret_hash), FIELD(Role, role), FIELD(Uses, uses), FIELD(Expires, expires),
    FIELD(RedeemedBy, redeemed_by));
MAP(Membership, FIELD(Chain, chain), FIELD(Tickets, tickets), FIELD(Peers, peers), FIELD(Forgetful, forgetful));
MAP(Series::Bucket, FIELD(Key, key), FIELD(Count, count), FIELD(Sum, sum));
MAP(Series, FIELD(Buckets, buckets), FIELD(Weights, weights), FIELD(WeightedSum, weighted_sum), FIELD(Max, max));
MAP(TaskSeries, FIELD(Response, response), FIELD(Slowdown, slowdown));
MAP(Ties, FIELD(Owed, owed), FIELD(Fellows, fellows));
MAP(LedgerSummary, FIELD(Status, status), FIELD(Standing, standing), FIELD(Editions, editions), FIELD(Series, series),
    FIELD(Position, position), FIELD(Bytes, bytes), FIELD(Deaths, deaths), FIELD(Whole, whole),
    FIELD(GrantsUnknown, grants_unknown), FIELD(Closed, closed), FIELD(Expires, expires), FIELD(Ties, ties));
MAP(Launch, FIELD(Task, task), FIELD(Attempt, attempt), FIELD(Words, words), FIELD(Environment, environment),
    FIELD(Inputs, inputs), FIELD(Outputs, outputs), FIELD(Timeout, timeout), FIELD(Checkpoints, checkpoints),
    FIELD(Checkpoint, checkpoint));
MAP(Group, FIELD(Launches, launches), FIELD(Live, live));
MAP(SlotNews, FIELD(Results, results), FIELD(Returned, returned), FIELD(Live, live), FIELD(Fault, fault),
    FIELD(Checkpoint, checkpoint));
MAP(RunnerOrder, FIELD(Job, job), FIELD(Alias, alias), FIELD(Checkpoints, checkpoints));

template <class Value>
struct Root;

}  // namespace mapping

template <class Value>
Bytes encode(const Value& value) {
  std::array<capnp::word, 128> scratch{};  // Most messages need no more.
  capnp::MallocMessageBuilder message(kj::arrayPtr(scratch.data(), scratch.size()));
  auto root = message.initRoot<typename mapping::Root<Value>::Schema>();
  mapping::Fields<Value>::map(mapping::Writer<decltype(root)>{root}, value);
  Bytes bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
  kj::ArrayOutputStream stream(kj::arrayPtr(reinterpret_cast<kj::byte*>(bytes.data()), bytes.size()));
  capnp::writeMessage(stream, message);
  return bytes;
}

template <class Value>
std::optional<Value> decode(std::string_view bytes) {
  if (bytes.empty() || bytes.size() % sizeof(capnp::word) != 0) return std::nullopt;
  Bytes aligned;
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(capnp::word) != 0) bytes = aligned.assign(bytes);
  const auto words =
      kj::arrayPtr(reinterpret_cast<const capnp::word*>(bytes.data()), bytes.size() / sizeof(capnp::word));
  try {
    // Each word is read once, so a message that points at the same words again and again is malformed.
    capnp::FlatArrayMessageReader message(words, {.traversalLimitInWords = 2 * words.size()});
    Value value;
    mapping::read(message.getRoot<typename mapping::Root<Value>::Schema>(), value);
    return value;
  } catch (const kj::Exception&) {
    return std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ROOT(Type)                    \
  template <>                         \
  struct mapping::Root<Type> {        \
    using Schema = wire::Type;        \
  };                                  \
  template Bytes encode(const Type&); \
  template std::optional<Type> decode(std::string_view)
// NOLINTEND(bugprone-macro-parentheses)

ROOT(Certificate);
ROOT(Profile);
ROOT(Signed);
ROOT(JobSpec);
ROOT(Result);
ROOT(Note);
ROOT(Passport);
ROOT(Request);
ROOT(Reply);
ROOT(Greeting);
ROOT(Envelope);
ROOT(Membership);
ROOT(LedgerSummary);
ROOT(Group);
ROOT(SlotNews);
ROOT(RunnerOrder);

}  // namespace potluck
