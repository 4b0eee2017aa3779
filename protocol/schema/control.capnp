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

struct Survey {
  nodes @0 :List(NodeStatus);
  jobs @1 :List(Values.JobStatus);
  leads @2 :List(Values.Passport);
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
}

struct Follow {
  job @0 :UInt64;
  order @1 :Order;
  cursor @2 :UInt32;
  limit @3 :UInt32;
  patience @4 :Int64;
  seen @5 :Values.LiveOutput;
}

struct Cancel {
  job @0 :UInt64;
}

struct Fetch {
  job @0 :UInt64;
  blobs @1 :List(Values.Blob);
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
  }
}

struct Done {}

struct Refusal {
  reason @0 :Data;
}

struct Progress {
  status @0 :Values.JobStatus;
  results @1 :List(Values.Result);
  cursor @2 :UInt32;
  live @3 :Values.LiveOutput;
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
  }
}
