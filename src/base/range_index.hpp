// Finds the ranges that contain an address, among ranges that may nest and overlap.
//
// Most indexes are asked once or twice, and sorting costs as much as dozens of scans. So an index
// scans until the scans have cost about what sorting would, and only then sorts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/address.hpp"

namespace cairn {

// What `id` means is the owner's business; usually it is a position in another array.
struct IndexedRange {
  AddressRange range;
  std::uint32_t id = 0;
  std::uint32_t outer = 0;  // Once sorted: one past the nearest earlier entry that ends later.
};

class RangeIndex {
 public:
  RangeIndex() = default;

  // Keeps and reorders `entries`.
  explicit RangeIndex(std::span<IndexedRange> entries) : entries_(entries) {}

  // Calls `visit(entry)` for each match. The order is unspecified, so choose among them by value.
  template <typename Visit>
  void for_each_containing(std::uint64_t address, Visit visit) {
    if (!prefers_search()) {
      for (const IndexedRange& entry : entries_) {
        if (address - entry.range.begin < entry.range.size()) [[unlikely]] {
          if (!entry.range.empty()) visit(entry);
        }
      }
      return;
    }
    for (std::size_t count = count_starting_by(address); count > 0;) {
      const IndexedRange& entry = entries_[count - 1];
      if (address < entry.range.end) {
        visit(entry);
        --count;
      } else {
        count = entry.outer;
      }
    }
  }

  // The highest start of any range that is not above `address`, or 0.
  std::uint64_t last_start_by(std::uint64_t address);

  // In no particular order.
  std::span<const IndexedRange> entries() const { return entries_; }

 private:
  bool prefers_search() {
    constexpr std::uint32_t scans_worth_a_sort = 40;
    if (scans_ > scans_worth_a_sort) return true;
    if (++scans_ > scans_worth_a_sort) sort();
    return false;
  }

  void sort();
  std::size_t count_starting_by(std::uint64_t address) const;

  std::span<IndexedRange> entries_;
  std::uint32_t scans_ = 0;
};

}  // namespace cairn
