#include "base/range_index.hpp"

namespace cairn {

std::uint64_t RangeIndex::last_start_by(std::uint64_t address) {
  if (prefers_search()) {
    const std::size_t count = count_starting_by(address);
    return count > 0 ? entries_[count - 1].range.begin : 0;
  }
  std::uint64_t last = 0;
  for (const IndexedRange& entry : entries_) {
    if (entry.range.begin <= address) last = std::max(last, entry.range.begin);
  }
  return last;
}

void RangeIndex::sort() {
  const auto by_start = [](const IndexedRange& left, const IndexedRange& right) {
    return left.range.begin < right.range.begin;
  };
  if (!std::is_sorted(entries_.begin(), entries_.end(), by_start)) {
    std::sort(entries_.begin(), entries_.end(), by_start);
  }
  for (std::uint32_t index = 0; index < entries_.size(); ++index) {
    std::uint32_t outer = index;
    while (outer > 0 && entries_[outer - 1].range.end <= entries_[index].range.end) {
      outer = entries_[outer - 1].outer;
    }
    entries_[index].outer = outer;
  }
}

std::size_t RangeIndex::count_starting_by(std::uint64_t address) const {
  const auto after = std::partition_point(
      entries_.begin(), entries_.end(),
      [address](const IndexedRange& entry) { return entry.range.begin <= address; });
  return static_cast<std::size_t>(after - entries_.begin());
}

}  // namespace cairn
