#include "overlay/ticket.hpp"

#include <boost/crc.hpp>

#include <algorithm>
#include <cctype>

// After the prefix, in base 32: the issuer (16 bytes), the secret (16), each address as its port (2),
// its host's length (1) and its host, and a CRC-32 of all that (4). Numbers are high byte first.

namespace potluck {
namespace {

constexpr std::size_t checksum_bytes = 4;

void append_number(Bytes& bytes, std::uint64_t number, std::size_t size) {
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
}

std::string_view take(std::string_view& bytes, std::size_t size) {
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(taken.size());
  return taken;
}

std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<std::uint8_t>(byte);
  return number;
}

std::uint32_t checksum_of(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

// The same bits in groups of another width. Bits left over are dropped.
Bytes regroup(std::string_view groups, unsigned from, unsigned to) {
  Bytes regrouped;
  unsigned bits = 0;
  unsigned held = 0;
  for (const char group : groups) {
    bits = (bits << from) | static_cast<std::uint8_t>(group);
    for (held += from; held >= to; held -= to) regrouped += static_cast<char>((bits >> (held - to)) & ((1U << to) - 1));
  }
  return regrouped;
}

}  // namespace

std::string write_ticket(const Ticket& ticket) {
  Bytes bytes;
  append_number(bytes, ticket.issuer.high, sizeof ticket.issuer.high);
  append_number(bytes, ticket.issuer.low, sizeof ticket.issuer.low);
  bytes += ticket.secret.view();
  for (const Address& address : ticket.addresses) {
    append_number(bytes, address.port, sizeof address.port);
    append_number(bytes, address.host.size(), 1);
    bytes += address.host;
  }
  append_number(bytes, checksum_of(bytes), checksum_bytes);
  std::string text(ticket_prefix);
  const std::size_t digits = ((8 * bytes.size()) + 4) / 5;
  for (const char digit : regroup(bytes + '\0', 8, 5).substr(0, digits)) text += base32_digits[digit];
  return text;
}

std::optional<Ticket> read_ticket(std::string_view text) {
  std::string digits;
  for (const unsigned char letter : text) {
    if (std::isspace(letter) == 0) digits += static_cast<char>(std::tolower(letter));
  }
  if (!digits.starts_with(ticket_prefix)) return std::nullopt;
  digits.erase(0, ticket_prefix.size());
  if (digits.find_first_not_of(base32_digits) != std::string::npos) return std::nullopt;
  for (char& digit : digits) digit = static_cast<char>(base32_digits.find(digit));

  const Bytes bytes = regroup(digits, 5, 8);
  if (bytes.size() < sizeof(NodeId) + sizeof(TicketSecret) + checksum_bytes) return std::nullopt;
  std::string_view body = std::string_view(bytes).substr(0, bytes.size() - checksum_bytes);
  if (checksum_of(body) != number_in(bytes.substr(body.size()))) return std::nullopt;

  Ticket ticket;
  ticket.issuer.high = number_in(take(body, sizeof ticket.issuer.high));
  ticket.issuer.low = number_in(take(body, sizeof ticket.issuer.low));
  std::ranges::copy(take(body, sizeof ticket.secret), ticket.secret.bytes.begin());
  while (!body.empty()) {
    Address& address = ticket.addresses.emplace_back();
    address.port = static_cast<std::uint16_t>(number_in(take(body, sizeof address.port)));
    address.host = take(body, number_in(take(body, 1)));
  }
  return ticket;
}

}  // namespace potluck
