// Where a module's functions begin and end, as far as its DWARF and symbols say, for any machine.
// Each result is a listing that has no instructions yet.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "flow/listing.hpp"
#include "symbols/symbolizer.hpp"

namespace cairn::flow {

// The function that holds a file address, in any of its ranges. Nothing when none is known to.
std::optional<Listing> function_at(symbols::Symbolizer& symbolizer, std::uint64_t address);

// Every function that has a symbol, in order of address.
std::vector<Listing> named_functions(symbols::Symbolizer& symbolizer);

// The code of a function, or of an inlined copy of one, in order of address.
std::vector<AddressRange> ranges_of(const dwarf::Entry& entry);

// Gives each instruction its file, line and inlined function.
void add_lines(symbols::Symbolizer& symbolizer, Listing& listing, std::uint64_t bias = 0);

}  // namespace cairn::flow
