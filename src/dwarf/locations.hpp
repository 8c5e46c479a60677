// Where a variable is (DWARF 5, section 2.6): one expression for all of its scope, or a list of
// them, each for a range of code. Lists are in .debug_loclists or, before DWARF 5, .debug_loc.
#pragma once

#include "base/address.hpp"
#include "base/vector.hpp"
#include "dwarf/entry.hpp"

namespace cairn::dwarf {

struct RangedExpression {
  AddressRange range;
  Bytes code;
};

// `value` is an attribute of one of the unit's entries. The first range that holds an address is
// the one that counts.
void append_locations(const Unit& unit, Value value, Vector<RangedExpression>& locations);

}  // namespace cairn::dwarf
