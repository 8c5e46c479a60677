#include "dwarf/unit_index.hpp"

#include <algorithm>

#include "dwarf/ranges.hpp"

namespace cairn::dwarf {

std::optional<std::uint64_t> UnitIndex::find(std::uint64_t address) {
  if (!units_->sections().is_live(address)) return {};
  if (const auto offset = find_listed(address)) return offset;
  if (!unlisted_) unlisted_ = read_unlisted();
  return find_in(*unlisted_, address);
}

std::optional<std::uint64_t> UnitIndex::find_listed(std::uint64_t address) {
  if (!listed_) listed_ = read_listed();
  return find_in(*listed_, address);
}

std::uint64_t UnitIndex::end_of_listed(std::uint64_t offset) const {
  // Linkers keep the sets in the order of their units. If one did not, this is only a worse guess.
  const auto* next = std::upper_bound(offsets_.begin(), offsets_.end(), offset);
  return next != offsets_.end() ? *next : units_->sections().info.size();
}

// Every unit that has a copy of an inline function claims the one that the linker kept, and the
// first is the one that it kept.
std::optional<std::uint64_t> UnitIndex::find_in(RangeIndex& index, std::uint64_t address) const {
  const IndexedRange* best = nullptr;
  index.for_each_containing(address, [&](const IndexedRange& match) {
    if (best == nullptr || match.range.begin > best->range.begin ||
        (match.range.begin == best->range.begin && match.id < best->id)) {
      best = &match;
    }
  });
  if (best == nullptr || best->id >= offsets_.size()) return {};
  return offsets_[best->id];
}

RangeIndex UnitIndex::read_listed() {
  Sections& sections = units_->sections();
  Cursor sets(sections.aranges.all());
  Vector<IndexedRange> ranges(offsets_.arena());
  ranges.reserve(sets.remaining() / 16);
  while (!sets.at_end()) {
    const std::uint64_t start = sets.offset();
    auto [set, offset_size] = read_record(sets);
    const std::uint16_t version = set.u16();
    const std::uint64_t unit = set.sized(offset_size);
    const std::uint64_t size = set.u8();
    set.skip(1);  // The size of a segment selector, which no ELF machine has.
    // A set that makes no sense leaves its unit unlisted, which loses nothing.
    if (set.failed() || version != 2 || (size != 4 && size != 8)) continue;
    if (unit >= sections.info.size()) continue;
    const std::uint64_t header_size = set.offset() - start;
    set.skip(round_up(header_size, 2 * size) - header_size);

    const auto id = static_cast<std::uint32_t>(offsets_.size());
    offsets_.push_back(unit);
    // Discarded functions can look like the closing pair of zeros, so read to the end.
    while (set.remaining() >= 2 * size) {
      const std::uint64_t begin = set.sized(size);
      const std::uint64_t end = begin + set.sized(size);
      if (begin < end && sections.is_live(begin)) {
        ranges.push_back({.range = {begin, end}, .id = id});
      }
    }
  }
  return RangeIndex(ranges.span());
}

RangeIndex UnitIndex::read_unlisted() {
  const std::span<std::uint64_t> listed = offsets_.copy();
  std::sort(listed.begin(), listed.end());
  Vector<IndexedRange> ranges(offsets_.arena());
  units_->for_each_offset([&](std::uint64_t offset) {
    if (std::binary_search(listed.begin(), listed.end(), offset)) return;
    const Unit* unit = units_->as_stored(units_->sections(), offset);
    if (unit == nullptr) return;
    append_ranges(Entry::root_of(*unit), static_cast<std::uint32_t>(offsets_.size()), ranges);
    offsets_.push_back(offset);
  });
  return RangeIndex(ranges.span());
}

}  // namespace cairn::dwarf
