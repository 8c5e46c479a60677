// Joins what symbols say of a file's functions with what was recognised in its code.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "flow/lister.hpp"
#include "recognize/recognition.hpp"

namespace cairn::recognize {

// The addresses that symbols give to code. Some may be mere labels, or data.
std::vector<std::uint64_t> named_starts(symbols::Symbolizer& symbolizer);

// The function that holds `address`, with no instructions yet: as DWARF or a symbol with a size has
// it, or else as it was recognised. It has no name when the file gives it none.
std::optional<flow::Listing> find_listing(symbols::Symbolizer& symbolizer, flow::Lister& lister,
                                          Recognition& recognition, std::uint64_t address);

}  // namespace cairn::recognize
