// Which unit describes an address.
//
// .debug_aranges (DWARF 5, section 6.1.2) says so without touching .debug_info. But clang writes
// none by default, and a program may mix compilers, so on a miss the units that it leaves out are
// asked themselves.
#pragma once

#include <cstdint>
#include <optional>

#include "base/range_index.hpp"
#include "dwarf/units.hpp"

namespace cairn::dwarf {

class UnitIndex {
 public:
  UnitIndex(Units& units, Arena& arena) : units_(&units), offsets_(arena) {}

  // The unit's offset in .debug_info.
  std::optional<std::uint64_t> find(std::uint64_t address);

  // The same, from .debug_aranges alone.
  std::optional<std::uint64_t> find_listed(std::uint64_t address);

  // Where in .debug_info the listed unit at `offset` ends, at the latest.
  std::uint64_t end_of_listed(std::uint64_t offset) const;

 private:
  RangeIndex read_listed();
  RangeIndex read_unlisted();
  std::optional<std::uint64_t> find_in(RangeIndex& index, std::uint64_t address) const;

  Units* units_;
  Vector<std::uint64_t> offsets_;  // By the id of a range.
  std::optional<RangeIndex> listed_;
  std::optional<RangeIndex> unlisted_;
};

}  // namespace cairn::dwarf
