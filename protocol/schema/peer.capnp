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

struct Roster {
  standing @0 :Values.Standing;
  passports @1 :List(Values.Passport);
  part @2 :Values.Part;
}

struct Summons {
  node @0 :Values.NodeId;
  caller @1 :Values.Passport;
}

struct Wave {
  id @0 :UInt64;
  budget @1 :Int64;
  jobs @2 :Values.JobRange;
  news @3 :Roster;
  summons @4 :Summons;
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
  suspect @2 :Bool;
}

struct Batch {
  id @0 :UInt64;
  answers @1 :UInt64;
  job @2 :UInt64;
  description @3 :Description;
  tasks @4 :List(UInt32);  # Task set.
  repeats @5 :List(Repeat);
  threshold @6 :UInt32;
  roster @7 :Roster;
  copy @8 :Bool;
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

struct Run {
  tasks @0 :List(UInt32);  # Task set.
  attempt @1 :UInt32;
  begun @2 :Bool;
  age @3 :Int64;
}

struct Permit {
  task @0 :UInt32;
  id @1 :UInt64;
  attempt @2 :UInt32;
  checkpoint @3 :Values.Checkpoint;
}

struct Report {
  job @0 :UInt64;
  version @1 :Values.Version;
  returning @2 :Bool;
  claimed @3 :List(UInt32);  # Task set.
  runs @4 :List(Run);
  waiting @5 :UInt32;
  spare @6 :UInt32;
  passed @7 :List(HandOff);
  results @8 :List(Values.Result);
  checkpoints @9 :List(Values.Note);
  wanted @10 :List(Permit);
  unused @11 :List(Permit);
  fault @12 :Data;
}

enum Bar {
  unchanged @0;
  imposed @1;
  lifted @2;
}

struct Ack {
  job @0 :UInt64;
  retried @1 :UInt32;
  done @2 :List(UInt32);  # Task set.
  rejected @3 :List(UInt32);  # Task set.
  doubled @4 :List(UInt32);  # Task set.
  dropped @5 :List(UInt32);  # Task set.
  saved @6 :List(UInt32);  # Task set.
  spent @7 :List(Repeat);
  permits @8 :List(Permit);
  bar @9 :Bar;
  hints @10 :List(Values.Hint);
}

struct Live {
  job @0 :UInt64;
  output @1 :Values.LiveOutput;
}

struct Inquiry {
  roster @0 :Roster;
}

struct Appoint {
  session @0 :UInt64;
  roster @1 :Roster;
  description @2 :Description;
}

struct Inventory {
  job @0 :UInt64;
  session @1 :UInt64;
  verdict @2 :Verdict;
  editions @3 :Values.Editions;
  noted @4 :List(UInt32);  # Task set.
  strays @5 :List(Values.NodeId);
}

struct Page {
  results @0 :List(Values.Result);
  notes @1 :List(Values.Note);
}

struct Pull {
  job @0 :UInt64;
  session @1 :UInt64;
  tasks @2 :List(UInt32);  # Task set.
}

struct Pulled {
  job @0 :UInt64;
  session @1 :UInt64;
  page @2 :Page;
  rest @3 :List(UInt32);  # Task set.
}

struct Entries {
  job @0 :UInt64;
  session @1 :UInt64;
  roster @2 :Roster;
  page @3 :Page;
  serial @4 :UInt64;
  whole @5 :Bool;
  migrations @6 :UInt64;
  deaths @7 :UInt32;
  own @8 :Report;
}

struct Confirm {
  job @0 :UInt64;
  session @1 :UInt64;
  serial @2 :UInt64;
  weight @3 :UInt64;
  failed @4 :Bool;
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
    roster @28 :Roster;
    inquiry @29 :Inquiry;
    appoint @30 :Appoint;
    inventory @31 :Inventory;
    pull @32 :Pull;
    pulled @33 :Pulled;
    entries @34 :Entries;
    confirm @35 :Confirm;
  }
}
