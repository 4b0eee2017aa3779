#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace potluck {

// SplitMix64 with its own ranges and sampling, since the standard ones differ between libraries and
// a seed must replay a run anywhere. Not for secrets.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }

  // From 0 to `bound` - 1.
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }

  // Leaves `items` holding at most `count` of its elements, in random order.
  template <class Item>
  void keep_sample(std::vector<Item>& items, std::size_t count) {
    count = std::min(count, items.size());
    for (std::size_t index = 0; index < count; ++index) {
      std::swap(items[index], items[index + below(items.size() - index)]);
    }
    items.resize(count);
  }

 private:
  std::uint64_t state_;
};

}  // namespace potluck
