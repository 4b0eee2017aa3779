# What stays on one machine: stored records (records.hpp) and talk with runners (slot.hpp).
@0xe915c8b43f70ad62;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("potluck::wire");
using Values = import "values.capnp";

struct IssuedTicket {
  secretHash @0 :Data;
  role @1 :Values.Role;
  uses @2 :UInt32;
  expires @3 :Int64;
  redeemedBy @4 :List(Values.NodeId);
}

struct Membership {
  chain @0 :List(Values.Signed);
  tickets @1 :List(IssuedTicket);
  peers @2 :List(Values.Passport);
  forgetful @3 :Bool;
}

struct Bucket {
  key @0 :UInt64;
  count @1 :UInt32;
  sum @2 :Float64;
}

struct Series {
  buckets @0 :List(Bucket);
  weights @1 :Float64;
  weightedSum @2 :Float64;
  max @3 :Float64;
}

struct TaskSeries {
  response @0 :Series;
  slowdown @1 :Series;
}

struct Ties {
  owed @0 :List(Values.NodeId);
  fellows @1 :List(Values.NodeId);
}

struct LedgerSummary {
  status @0 :Values.JobStatus;
  standing @1 :Values.Standing;
  editions @2 :Values.Editions;
  series @3 :TaskSeries;
  position @4 :UInt32;
  bytes @5 :UInt64;
  deaths @6 :UInt32;
  whole @7 :Bool;
  grantsUnknown @8 :Bool;
  closed @9 :Bool;
  expires @10 :Bool;
  ties @11 :Ties;
}

struct Launch {
  task @0 :UInt32;
  attempt @1 :UInt32;
  words @2 :List(Data);
  environment @3 :List(Data);
  inputs @4 :List(Values.File);
  outputs @5 :List(Data);
  timeout @6 :Int64;
  checkpoints @7 :Bool;
  checkpoint @8 :Values.Content;
}

struct Group {
  launches @0 :List(Launch);
  live @1 :Bool;
}

struct SlotNews {
  results @0 :List(Values.Result);
  returned @1 :UInt32;
  live @2 :Values.LiveOutput;
  fault @3 :Data;
  checkpoint @4 :Values.Content;
}

struct RunnerOrder {
  job @0 :UInt64;
  alias @1 :Data;
  checkpoints @2 :Bool;
}
