#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace potluck {

// Keeps items under small numbers, which are used again, so that a queue can hold the number in place of the item.
template <class Item>
class Slab {
 public:
  std::uint32_t put(Item&& item) {
    if (free_.empty()) {
      items_.push_back(std::move(item));
      return static_cast<std::uint32_t>(items_.size() - 1);
    }
    const std::uint32_t number = free_.back();
    free_.pop_back();
    items_[number] = std::move(item);
    return number;
  }

  Item take(std::uint32_t number) {
    free_.push_back(number);
    return std::move(items_[number]);
  }

 private:
  std::vector<Item> items_;
  std::vector<std::uint32_t> free_;
};

}  // namespace potluck
