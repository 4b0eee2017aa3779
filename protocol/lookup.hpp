#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <vector>

#include "protocol/ids.hpp"

namespace potluck {

inline std::size_t hash_value(NodeId node) { return node.high; }

// A hash table that hides its order, so that no decision can come to depend on it. Pointers and references
// into it are good until it next grows.
template <class Key, class Value>
class Lookup {
 public:
  [[nodiscard]] Value* find(const Key& key) {
    const auto found = table_.find(key);
    return found == table_.end() ? nullptr : &found->second;
  }
  [[nodiscard]] const Value* find(const Key& key) const {
    const auto found = table_.find(key);
    return found == table_.end() ? nullptr : &found->second;
  }
  [[nodiscard]] bool contains(const Key& key) const { return table_.contains(key); }
  [[nodiscard]] Value& at(const Key& key) { return table_.at(key); }
  [[nodiscard]] const Value& at(const Key& key) const { return table_.at(key); }
  [[nodiscard]] std::size_t size() const { return table_.size(); }
  Value& operator[](const Key& key) { return table_[key]; }

  [[nodiscard]] std::vector<Key> sorted_keys() const {
    std::vector<Key> keys;
    keys.reserve(table_.size());
    for (const auto& entry : table_) keys.push_back(entry.first);
    std::ranges::sort(keys);
    return keys;
  }

  bool erase(const Key& key) { return table_.erase(key) > 0; }
  void clear() { table_.clear(); }

  template <class Predicate>
  void erase_values(Predicate unwanted) {
    erase_if(table_, [&unwanted](const auto& entry) { return unwanted(entry.second); });
  }

 private:
  boost::unordered_flat_map<Key, Value> table_;
};

}  // namespace potluck
