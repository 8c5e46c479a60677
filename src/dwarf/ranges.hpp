// The code that an entry covers (DWARF 5, section 2.17): one range, given by DW_AT_low_pc and
// DW_AT_high_pc, or a list in .debug_rnglists or, before DWARF 5, .debug_ranges.
#pragma once

#include <cstdint>
#include <optional>

#include "base/range_index.hpp"
#include "base/vector.hpp"
#include "dwarf/entry.hpp"

namespace cairn::dwarf {

// Appends the ranges under `id`, less any that are empty or that the linker discarded.
void append_ranges(const Entry& entry, std::uint32_t id, Vector<IndexedRange>& ranges);

// Where a function, or an inlined copy of one, is entered. Nothing when it was discarded.
std::optional<std::uint64_t> entry_address(const Entry& entry, Vector<IndexedRange>& workbench);

}  // namespace cairn::dwarf
