# Messages between nodes; see messages.hpp.
@0xc47b90e2a6d81f35;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("potluck::wire");
using Control = import "control.capnp";
using Values = import "values.capnp";

struct Greeting {
  version @0 :UInt32;
  oldestVersion @1 :UInt32;
  passport @2 :Values.Passport;
  life @3 :UInt64;
  age @4 :Int64;
}

struct Ping {
  sent @0 :Int64;
  needed @1 :Bool;
}

struct Pong {
  sent @0 :Int64;
}

struct Goodbye {
  idle @0 :Bool;
  reason @1 :Data;
  refused @2 :Bool;
  twin @3 :Bool;
}

struct Enrol {
  secret @0 :Data;
}

struct Enrolled {
  chain @0 :List(Values.Signed);
}

struct Befriend {
  wanted @0 :Bool;
  crowded @1 :Bool;
}

struct Gossip {
  hints @0 :List(Values.Hint);
  passports @1 :List(Values.Passport);
  wanted @2 :List(Values.NodeId);
}

struct Wave {
  id @0 :UInt64;
  budget @1 :Int64;
  jobs @2 :Values.JobRange;
}

struct Echo {
  id @0 :UInt64;
  survey @1 :Control.Survey;
}

struct Description {
  spec @0 :Values.Signed;
  origin @1 :Values.Passport;
}

struct Repeat {
  task @0 :UInt32;
  attempt @1 :UInt32;
}

struct Batch {
  id @0 :UInt64;
  answers @1 :UInt64;
  job @2 :UInt64;
  description @3 :Description;
  tasks @4 :List(UInt32);  # Task set.
  repeats @5 :List(Repeat);
  threshold @6 :UInt32;
}

enum Verdict {
  declined @0;
  accepted @1;
  undescribed @2;
}

struct Receipt {
  batch @0 :UInt64;
  verdict @1 :Verdict;
}

struct StealRequest {
  id @0 :UInt64;
  atMost @1 :UInt32;
  threshold @2 :UInt32;
  standing @3 :Bool;
}

struct CopyRequest {
  id @0 :UInt64;
  copies @1 :UInt32;
}

struct NoWork {
  answers @0 :UInt64;
}

struct Wake {}

struct Reservation {
  id @0 :UInt64;
}

struct Claim {
  id @0 :UInt64;
  reservation @1 :UInt64;
}

struct Withdrawal {
  reservation @0 :UInt64;
}

struct HandOff {
  to @0 :Values.NodeId;
  tasks @1 :List(UInt32);  # Task set.
}

struct Report {
  job @0 :UInt64;
  claimed @1 :List(UInt32);  # Task set.
  running @2 :List(UInt32);  # Task set.
  waiting @3 :UInt32;
  passed @4 :List(HandOff);
  results @5 :List(Values.Result);
  fault @6 :Data;
}

struct Ack {
  job @0 :UInt64;
  done @1 :List(UInt32);  # Task set.
  rejected @2 :List(UInt32);  # Task set.
  over @3 :Bool;
  hints @4 :List(Values.Hint);
}

struct Live {
  job @0 :UInt64;
  output @1 :Values.LiveOutput;
}

struct ChunkRequest {
  job @0 :UInt64;
  hash @1 :Data;
  offset @2 :UInt64;
  size @3 :UInt32;
}

struct Chunk {
  request @0 :ChunkRequest;
  bytes @1 :Data;
}

struct Forward {
  id @0 :UInt64;
  request @1 :Control.Request;
}

struct Answer {
  id @0 :UInt64;
  reply @1 :Control.Reply;
}

struct Envelope {
  loadNumber @0 :UInt64;
  load @1 :Values.Load;
  union {
    unknown @2 :Void;
    ping @3 :Ping;
    pong @4 :Pong;
    goodbye @5 :Goodbye;
    enrol @6 :Enrol;
    enrolled @7 :Enrolled;
    befriend @8 :Befriend;
    gossip @9 :Gossip;
    wave @10 :Wave;
    echo @11 :Echo;
    batch @12 :Batch;
    receipt @13 :Receipt;
    stealRequest @14 :StealRequest;
    copyRequest @15 :CopyRequest;
    noWork @16 :NoWork;
    wake @17 :Wake;
    reservation @18 :Reservation;
    claim @19 :Claim;
    withdrawal @20 :Withdrawal;
    report @21 :Report;
    ack @22 :Ack;
    live @23 :Live;
    chunkRequest @24 :ChunkRequest;
    chunk @25 :Chunk;
    forward @26 :Forward;
    answer @27 :Answer;
  }
}
