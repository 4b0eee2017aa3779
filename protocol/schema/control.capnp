# Requests and replies on the control socket; see control.hpp.
@0xa83e5d1f9c2b7460;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("potluck::wire");
using Values = import "values.capnp";

struct Ticket {
  issuer @0 :Values.NodeId;
  secret @1 :Data;
  addresses @2 :List(Values.Address);
}

struct NodeStatus {
  id @0 :Values.NodeId;
  role @1 :Values.Role;
  profile @2 :Values.Profile;
  load @3 :Values.Load;
  gone @4 :Bool;
}

struct Sighting {
  part @0 :Values.Part;
  standing @1 :Values.Standing;
  status @2 :Values.JobStatus;
}

struct Survey {
  nodes @0 :List(NodeStatus);
  jobs @1 :List(Values.JobStatus);
  keepers @2 :List(Values.Passport);
  sightings @3 :List(Sighting);
}

struct Identify {}

struct ListNodes {}

struct Invite {
  role @0 :Values.Role;
  uses @1 :UInt32;
  lifetime @2 :Int64;
}

struct Join {
  ticket @0 :Ticket;
}

struct Shutdown {
  atOnce @0 :Bool;
}

struct Submit {
  spec @0 :Values.JobSpec;
}

enum Scope {
  latest @0;
  nearest @1;
  pool @2;
}

struct FindJobs {
  range @0 :Values.JobRange;
  scope @1 :Scope;
}

struct Describe {
  job @0 :UInt64;
}

enum Order {
  arrival @0;
  unbroken @1;
  task @2;
  failures @3;
}

struct Follow {
  job @0 :UInt64;
  order @1 :Order;
  after @2 :UInt32;
  limit @3 :UInt32;
  patience @4 :Int64;
  seen @5 :Values.LiveOutput;
  taken @6 :Values.Editions;
}

struct Cancel {
  job @0 :UInt64;
}

struct Fetch {
  job @0 :UInt64;
  blobs @1 :List(Values.Blob);
}

struct Retry {
  job @0 :UInt64;
  retried @1 :UInt32;
}

struct Remove {
  job @0 :UInt64;
}

struct Explain {
  job @0 :UInt64;
  task @1 :UInt32;
}

struct Request {
  lead @0 :Values.NodeId;
  union {
    unknown @1 :Void;
    identify @2 :Identify;
    listNodes @3 :ListNodes;
    invite @4 :Invite;
    join @5 :Join;
    shutdown @6 :Shutdown;
    submit @7 :Submit;
    findJobs @8 :FindJobs;
    describe @9 :Describe;
    follow @10 :Follow;
    cancel @11 :Cancel;
    fetch @12 :Fetch;
    retry @13 :Retry;
    remove @14 :Remove;
    explain @15 :Explain;
  }
}

struct Done {}

struct Refusal {
  reason @0 :Data;
  passing @1 :Bool;
  keepers @2 :List(Values.NodeId);
}

struct Progress {
  status @0 :Values.JobStatus;
  results @1 :List(Values.Result);
  more @2 :Bool;
  live @3 :Values.LiveOutput;
}

struct Whereabouts {
  nodeName @0 :Data;
  running @1 :UInt32;
  held @2 :UInt32;
  longest @3 :Int64;
  trouble @4 :Data;
}

struct Explanation {
  status @0 :Values.JobStatus;
  halt @1 :Values.Halt;
  holders @2 :List(Whereabouts);
  notes @3 :List(Values.Note);
}

struct Reply {
  union {
    unknown @0 :Void;
    done @1 :Done;
    refusal @2 :Refusal;
    ticket @3 :Ticket;
    survey @4 :Survey;
    jobStatus @5 :Values.JobStatus;
    signed @6 :Values.Signed;
    progress @7 :Progress;
    explanation @8 :Explanation;
  }
}
