#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace potluck::testbed {

// A fast running hash. It tells two runs apart, and would stop no attacker.
class Digest {
 public:
  [[nodiscard]] std::uint64_t value() const { return state_; }

  Digest& add(std::uint64_t number) {
    state_ = scatter(state_ ^ number);
    return *this;
  }

  Digest& add(std::string_view bytes) {
    add(bytes.size());
    std::array<std::uint64_t, 4> words{};
    for (; bytes.size() >= sizeof words; bytes.remove_prefix(sizeof words)) {
      std::memcpy(words.data(), bytes.data(), sizeof words);
      add(scatter(words[0]) + std::rotl(scatter(words[1]), 16) + std::rotl(scatter(words[2]), 32) +
          std::rotl(scatter(words[3]), 48));
    }
    for (; bytes.size() >= sizeof words[0]; bytes.remove_prefix(sizeof words[0])) {
      std::memcpy(words.data(), bytes.data(), sizeof words[0]);
      add(words[0]);
    }
    for (const unsigned char byte : bytes) add(byte);
    return *this;
  }

 private:
  static std::uint64_t scatter(std::uint64_t number) {
    number *= 0x9e3779b97f4a7c15;
    return number ^ (number >> 32U);
  }

  std::uint64_t state_ = 0x243f6a8885a308d3;
};

}  // namespace potluck::testbed
