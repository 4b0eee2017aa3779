// Identifiers and fixed-size keys. Each is its own type, so that none passes for another.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace potluck {

// Any bytes. Commands, names and output need not be UTF-8.
using Bytes = std::string;

// A hash of a node's two public keys.
struct NodeId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
  friend auto operator<=>(const NodeId&, const NodeId&) = default;
};

enum class JobId : std::uint64_t {};      // 60 random bits.
enum class Task : std::uint32_t {};       // Counts from 1.
enum class Attempt : std::uint32_t {};    // Counts from 1.
enum class RequestId : std::uint64_t {};  // Pairs an answer with its question. 0 is none.
enum class LinkId : std::uint64_t {};
enum class ClientId : std::uint64_t {};
enum class SlotIndex : std::uint32_t {};

inline constexpr Attempt first_attempt{1};

template <class Number>
constexpr Number successor(Number number) {
  return Number{std::to_underlying(number) + 1};
}

template <std::size_t Size, class Tag>
struct Octets {
  std::array<std::uint8_t, Size> bytes{};
  [[nodiscard]] std::string_view view() const { return {reinterpret_cast<const char*>(bytes.data()), Size}; }
  friend auto operator<=>(const Octets&, const Octets&) = default;
};

using Hash = Octets<32, struct HashTag>;
using SigningKey = Octets<32, struct SigningKeyTag>;
using ExchangeKey = Octets<32, struct ExchangeKeyTag>;
using Signature = Octets<64, struct SignatureTag>;
using TicketSecret = Octets<16, struct TicketSecretTag>;

// Lower case without i, l, o and u, so that an id survives being read aloud.
inline constexpr std::string_view base32_digits = "0123456789abcdefghjkmnpqrstvwxyz";

JobId job_id_from_entropy(std::uint64_t entropy);
std::string to_string(JobId job);
std::string to_string(NodeId node);
std::string to_string(const Hash& hash);

// The job ids, both ends included, whose text starts with some prefix.
struct JobRange {
  JobId first{};
  JobId last{};
  [[nodiscard]] bool contains(JobId job) const { return first <= job && job <= last; }
};

// Nothing if no id can start with `prefix`.
std::optional<JobRange> jobs_starting_with(std::string_view prefix);
JobRange every_job();

}  // namespace potluck
