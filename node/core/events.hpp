// Everything that passes between a node and its host: events in, effects out.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "overlay/context.hpp"
#include "protocol/messages.hpp"
#include "protocol/records.hpp"
#include "protocol/slot.hpp"

namespace potluck {

namespace event {

struct TimePassed {};

struct Listening {
  std::vector<Address> addresses;
};

// The handshake is over, on a link that was dialled or accepted.
struct LinkOpened {
  LinkId link{};
  ExchangeKey remote;
  Bytes greeting;
  std::string from;  // For the log.
};

struct LinkMessage {
  LinkId link{};
  Bytes message;
};

// Part of a long message has arrived.
struct LinkPiece {
  LinkId link{};
};

struct LinkClosed {
  LinkId link{};
  std::string reason;
};

// One for each StoreRequest, in order.
struct Stored {
  Rows rows;
};

struct SlotReported {
  SlotIndex slot{};
  SlotNews news;
};

// Nothing that the slot started is left running.
struct SlotStopped {
  SlotIndex slot{};
};

struct ChunkRead {
  NodeId peer;
  Chunk chunk;
};

struct ChunkWritten {
  RequestId transfer{};
  std::uint32_t size = 0;
  std::string failure;
  bool corrupt = false;  // The whole does not match its hash. Any other failure is the disk's.
};

struct ClientRequest {
  ClientId client{};
  Request request;
};

struct ClientGone {
  ClientId client{};
};

}  // namespace event

using Event = std::variant<event::TimePassed, event::Listening, event::LinkOpened, event::LinkMessage, event::LinkPiece,
                           event::LinkClosed, event::Stored, event::SlotReported, event::SlotStopped, event::ChunkRead,
                           event::ChunkWritten, event::ClientRequest, event::ClientGone>;

// The group's stored inputs are in the job's folder, and that is where its stored outputs go.
struct StartGroup {
  SlotIndex slot{};
  JobPtr job;
  Group group;
};

struct StopSlot {
  SlotIndex slot{};
};

// Asks a task that checkpoints to do so now. The slot then reports it as returned, with a checkpoint if it saved one.
struct InterruptSlot {
  SlotIndex slot{};
};

using SlotEffect = std::variant<StartGroup, StopSlot, InterruptSlot>;

struct ReadChunk {
  NodeId peer;
  ChunkRequest request;
};

// A blob's chunks come in order from offset 0. With the last, the host checks the hash and keeps the blob.
struct WriteChunk {
  RequestId transfer{};
  JobId job{};
  Blob blob;
  std::uint64_t offset = 0;
  Bytes bytes;
};

// No more chunks of it will come.
struct AbandonTransfer {
  RequestId transfer{};
};

struct DropFolder {
  JobId job{};
};

struct DropBlob {
  JobId job{};
  Hash hash;
};

using FileEffect = std::variant<ReadChunk, WriteChunk, AbandonTransfer, DropFolder, DropBlob>;

struct ClientReply {
  ClientId client{};
  Reply reply;
};

// Within each list the order matters; between lists it does not. Whatever must wait for a record to be
// durable is not put here until the host has said that it is.
struct Effects {
  std::vector<LinkEffect> links;
  std::vector<StoreRequest> store;
  std::vector<SlotEffect> slots;
  std::vector<FileEffect> files;
  std::vector<ClientReply> replies;
  std::vector<std::string> log;
  bool exit = false;  // The node has said its goodbyes.
};

}  // namespace potluck
