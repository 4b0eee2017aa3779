#include "protocol/ids.hpp"

#include "protocol/text.hpp"

namespace potluck {
namespace {

constexpr std::size_t job_id_digits = 12;
constexpr std::size_t bits_per_digit = 5;

constexpr std::uint64_t mask_of(std::size_t digits) { return (std::uint64_t{1} << (digits * bits_per_digit)) - 1; }

}  // namespace

JobId job_id_from_entropy(std::uint64_t entropy) { return JobId{entropy & mask_of(job_id_digits)}; }

std::string to_string(JobId job) {
  std::string text;
  for (std::size_t place = job_id_digits; place-- > 0;) {
    text += base32_digits[(std::to_underlying(job) >> (place * bits_per_digit)) & mask_of(1)];
  }
  return text;
}

std::string to_string(NodeId node) { return sprint("{:016x}{:016x}", node.high, node.low); }

std::string to_string(const Hash& hash) {
  std::string text;
  for (const std::uint8_t byte : hash.bytes) text += sprint("{:02x}", byte);
  return text;
}

std::optional<JobRange> jobs_starting_with(std::string_view prefix) {
  if (prefix.empty() || prefix.size() > job_id_digits) return std::nullopt;
  std::uint64_t bits = 0;
  for (const char digit : prefix) {
    const std::size_t value = base32_digits.find(digit);
    if (value == std::string_view::npos) return std::nullopt;
    bits = (bits << bits_per_digit) | value;
  }
  const std::size_t open_digits = job_id_digits - prefix.size();
  bits <<= open_digits * bits_per_digit;
  return JobRange{JobId{bits}, JobId{bits | mask_of(open_digits)}};
}

JobRange every_job() { return {JobId{0}, JobId{mask_of(job_id_digits)}}; }

}  // namespace potluck
