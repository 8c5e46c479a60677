// A hash table that only grows, which threads and signal handlers share without a lock.
// Two that race may both add the same thing; every later search finds the same one of them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "runtime/pool.hpp"

namespace cairn::runtime {

template <typename Value, unsigned bucket_bits>
class SharedTable {
 public:
  template <typename Matches>
  const Value* find(std::uint64_t key, Matches matches) const {
    const Node* node = buckets_[bucket_of(key)].load(std::memory_order_acquire);
    while (node != nullptr && (node->key != key || !matches(node->value))) node = node->next;
    return node != nullptr ? &node->value : nullptr;
  }

  // Null when memory is exhausted.
  const Value* add(std::uint64_t key, const Value& value) {
    Node* node = make_forever<Node>(nullptr, key, value);
    if (node == nullptr) return nullptr;
    while (!buckets_[bucket_of(key)].compare_exchange_weak(node->next, node)) {
    }
    return &node->value;
  }

 private:
  struct Node {
    const Node* next;
    std::uint64_t key;
    Value value;
  };

  static std::size_t bucket_of(std::uint64_t key) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return (key * golden_ratio) >> (64 - bucket_bits);
  }

  std::array<std::atomic<const Node*>, std::size_t{1} << bucket_bits> buckets_{};
};

}  // namespace cairn::runtime
