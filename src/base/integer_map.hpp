// A hash table in an arena, from an offset or address to a small value. Entries are never removed.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "base/arena.hpp"

namespace cairn {

template <typename Value>
class IntegerMap {
 public:
  explicit IntegerMap(Arena& arena) : arena_(&arena) {}

  // Null when absent. Valid until the next insertion.
  Value* find(std::uint64_t key) const {
    if (slots_.empty()) return nullptr;
    Slot& slot = slot_for(key);
    return slot.used ? &slot.value : nullptr;
  }

  void insert(std::uint64_t key, const Value& value) {
    if (2 * size_ >= slots_.size() && !grow()) return;
    Slot& slot = slot_for(key);
    if (!slot.used) ++size_;
    slot = {.key = key, .value = value, .used = true};
  }

  // The value for `key`, from `compute()` the first time. `compute` may insert other keys.
  template <typename Compute>
  Value find_or(std::uint64_t key, Compute compute) {
    if (const Value* known = find(key)) return *known;
    const Value value = compute();
    insert(key, value);
    return value;
  }

  std::size_t size() const { return size_; }

 private:
  struct Slot {
    std::uint64_t key;
    Value value;
    bool used;
  };

  Slot& slot_for(std::uint64_t key) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::size_t mask = slots_.size() - 1;
    std::size_t index = (key * golden_ratio) >> std::countl_zero(std::uint64_t{mask});
    while (slots_[index].used && slots_[index].key != key) index = (index + 1) & mask;
    return slots_[index];
  }

  bool grow() {
    const std::span<Slot> larger = arena_->array<Slot>(slots_.empty() ? 16 : 4 * slots_.size());
    if (larger.empty()) return false;
    for (const Slot& slot : std::exchange(slots_, larger)) {
      if (slot.used) slot_for(slot.key) = slot;
    }
    return true;
  }

  Arena* arena_;
  std::span<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace cairn
