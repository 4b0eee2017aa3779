#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace potluck::testbed {

// A fast running hash. It tells two runs apart, and would stop no attacker.
class Digest {
 public:
  [[nodiscard]] std::uint64_t value() const { return state_; }

  Digest& add(std::uint64_t number) {
    state_ = (state_ ^ number) * 0x9e3779b97f4a7c15;
    state_ ^= state_ >> 32U;
    return *this;
  }

  Digest& add(std::string_view bytes) {
    add(bytes.size());
    std::uint64_t word = 0;
    for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      add(word);
    }
    for (const unsigned char byte : bytes) add(byte);
    return *this;
  }

 private:
  std::uint64_t state_ = 0x243f6a8885a308d3;
};

}  // namespace potluck::testbed
