# Values shared by the other schemas.
#
# In every schema: fields are only ever added, never renumbered or retyped. Text is Data, since it need
# not be UTF-8. Times and durations are nanoseconds. A task set is pairs of first and one past the last.
@0xd6a1f3c07b5e2941;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("potluck::wire");

struct NodeId {
  high @0 :UInt64;
  low @1 :UInt64;
}

struct JobRange {
  first @0 :UInt64;
  last @1 :UInt64;
}

struct Signed {
  body @0 :Data;
  signature @1 :Data;
}

enum Role {
  member @0;
  admin @1;
}

struct PublicKeys {
  signing @0 :Data;
  exchange @1 :Data;
}

struct Certificate {
  keys @0 :PublicKeys;
  role @1 :Role;
  pool @2 :NodeId;
}

struct Address {
  host @0 :Data;
  port @1 :UInt16;
}

struct Label {
  key @0 :Data;
  value @1 :Data;
}

struct Profile {
  boot @0 :UInt64;
  revision @1 :UInt32;
  name @2 :Data;
  cluster @3 :Data;
  release @4 :Data;
  addresses @5 :List(Address);
  labels @6 :List(Label);
  slots @7 :UInt32;
  takesGuests @8 :Bool;
  allowsNetwork @9 :Bool;
  keeps @10 :Bool;
}

struct Passport {
  chain @0 :List(Signed);
  profile @1 :Signed;
}

struct Load {
  running @0 :UInt32;
  spare @1 :UInt32;
  surplus @2 :UInt32;
  promised @3 :UInt32;
  leading @4 :UInt32;
}

struct Hint {
  node @0 :NodeId;
  boot @1 :UInt64;
  revision @2 :UInt32;
  loadNumber @3 :UInt64;
  load @4 :Load;
  age @5 :Int64;
}

struct Content {
  size @0 :UInt64;
  stored @1 :Bool;
  hash @2 :Data;
  bytes @3 :Data;
}

struct Blob {
  hash @0 :Data;
  size @1 :UInt64;
}

enum FileKind {
  regular @0;
  directory @1;
  link @2;
}

struct File {
  path @0 :Data;
  kind @1 :FileKind;
  mode @2 :UInt16;
  modified @3 :Int64;
  content @4 :Content;
}

enum Fill {
  literal @0;
  whole @1;
  stem @2;
  base @3;
  directory @4;
  baseStem @5;
  number @6;
}

struct Piece {
  fill @0 :Fill;
  source @1 :UInt32;
  text @2 :Data;
}

struct Pattern {
  pieces @0 :List(Piece);
}

struct ValueList {
  packed @0 :Data;
  ends @1 :List(UInt32);
}

struct NumberRange {
  first @0 :UInt64;
  step @1 :UInt64;
  count @2 :UInt32;
  width @3 :UInt8;
}

struct Source {
  list @0 :ValueList;
  numbers @1 :NumberRange;
  paired @2 :Bool;
}

struct Variable {
  name @0 :Data;
  value @1 :Pattern;
}

struct Shipment {
  name @0 :Data;
  files @1 :List(File);
}

struct Fingerprint {
  path @0 :Data;
  inode @1 :UInt64;
  size @2 :UInt64;
  changed @3 :Int64;
}

struct JobSpec {
  id @0 :UInt64;
  origin @1 :NodeId;
  submitted @2 :Int64;
  name @3 :Data;
  words @4 :List(Pattern);
  environment @5 :List(Variable);
  sources @6 :List(Source);
  repeat @7 :UInt32;
  required @8 :List(Label);
  live @9 :Bool;
  mentions @10 :List(Pattern);
  mentionsByTask @11 :ValueList;
  shipments @12 :List(Shipment);
  alias @13 :Data;
  outputs @14 :List(Pattern);
  replaceable @15 :List(Fingerprint);
  timeout @16 :Int64;
  retries @17 :UInt32;
  maxFails @18 :UInt32;
  keepers @19 :UInt32;
  checkpoints @20 :Bool;
  network @21 :Bool;
  rerunnable @22 :Bool;
}

enum Ending {
  ran @0;
  unstartable @1;
  lost @2;
}

enum Grade {
  succeeded @0;
  failed @1;
  lost @2;
}

struct Stamp {
  reign @0 :UInt64;
  retried @1 :UInt32;
  grade @2 :Grade;
}

enum Cause {
  nodeDied @0;
  nodeLost @1;
  nodeLeft @2;
  nodeUnfit @3;
  failed @4;
}

struct Setback {
  attempt @0 :UInt32;
  node @1 :NodeId;
  nodeName @2 :Data;
  boot @3 :UInt64;
  when @4 :Int64;
  cause @5 :Cause;
  detail @6 :Data;
}

struct Result {
  task @0 :UInt32;
  attempt @1 :UInt32;
  node @2 :NodeId;
  nodeName @3 :Data;
  started @4 :Int64;
  finished @5 :Int64;
  exitCode @6 :Int32;
  signal @7 :Data;
  problem @8 :Data;
  remark @9 :Data;
  out @10 :Content;
  err @11 :Content;
  files @12 :List(File);
  accepted @13 :Int64;
  ending @14 :Ending;
  stamp @15 :Stamp;
  history @16 :List(Setback);
}

struct LiveOutput {
  node @0 :NodeId;
  attempt @1 :UInt32;
  outOffset @2 :UInt64;
  errOffset @3 :UInt64;
  out @4 :Data;
  err @5 :Data;
}

enum JobState {
  waiting @0;
  running @1;
  succeeded @2;
  failed @3;
  cancelled @4;
}

struct Tally {
  node @0 :NodeId;
  name @1 :Data;
  tasks @2 :UInt32;
  failed @3 :UInt32;
  work @4 :Int64;
}

struct Spread {
  mean @0 :Float64;
  weighted @1 :Float64;
  p50 @2 :Float64;
  p90 @3 :Float64;
  p95 @4 :Float64;
  p99 @5 :Float64;
  max @6 :Float64;
}

struct JobMeasures {
  work @0 :Int64;
  response @1 :Spread;
  slowdown @2 :Spread;
  migrations @3 :UInt64;
}

struct JobStatus {
  id @0 :UInt64;
  name @1 :Data;
  state @2 :JobState;
  lead @3 :NodeId;
  keepers @4 :List(Data);
  submitted @5 :Int64;
  finished @6 :Int64;
  tasks @7 :UInt32;
  succeeded @8 :UInt32;
  failed @9 :UInt32;
  running @10 :UInt32;
  tallies @11 :List(Tally);
  obstacle @12 :Data;
  measures @13 :JobMeasures;
  lost @14 :UInt32;
  retried @15 :UInt32;
  copies @16 :UInt32;
}

struct Edition {
  stamp @0 :Stamp;
  tasks @1 :List(UInt32);  # Task set.
}

struct Editions {
  list @0 :List(Edition);
}

struct Checkpoint {
  generation @0 :UInt32;
  content @1 :Content;
}

struct Note {
  task @0 :UInt32;
  attempt @1 :UInt32;
  grant @2 :UInt64;
  forgiven @3 :UInt32;
  setbacks @4 :List(Setback);
  checkpoint @5 :Checkpoint;
}

enum Halt {
  none @0;
  tooManyFailures @1;
  cancelled @2;
}

struct Seat {
  node @0 :NodeId;
  name @1 :Data;
}

struct Version {
  retried @0 :UInt32;
  term @1 :UInt64;
  revision @2 :UInt32;
}

struct Standing {
  job @0 :UInt64;
  origin @1 :NodeId;
  version @2 :Version;
  keepers @3 :List(Seat);
  formers @4 :List(NodeId);
  halt @5 :Halt;
  over @6 :Bool;
  finished @7 :Int64;
  originHasAll @8 :Bool;
  removed @9 :Bool;
}

enum Part {
  unsaid @0;
  none @1;
  rests @2;
  seeks @3;
  follows @4;
  leads @5;
}
