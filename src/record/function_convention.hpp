// How a compiled function takes its arguments, where that is not what its types alone suggest.
#pragma once

#include "abi/passing.hpp"
#include "dwarf/entry.hpp"

namespace cairn::record {

// Whether it is a C function in the old style, whose floats arrive as doubles.
bool is_unprototyped(const dwarf::Entry& function);

// The row of the table that `function` follows on a machine whose default is `usual`. Null when
// there is no such row, or the signs disagree. `code` starts at its entry, and is empty when the
// function is only declared or may not take the parameters of its signature.
const abi::Convention* convention_of(const dwarf::Entry& function, Bytes code,
                                     const abi::Convention& usual, const abi::Types& types,
                                     const abi::Signature& signature);

}  // namespace cairn::record
