// From an address in a loaded module to its frames. Answers are kept by file and offset, so a
// library that is loaded again adds none, in a table that is read without a lock.
#pragma once

#include <cairn/frame.hpp>

#include <span>

#include "base/address.hpp"
#include "runtime/modules.hpp"

namespace cairn::runtime {

// The table's bound, about 12 MB. Past it, an address is read again each time that it is asked for.
constexpr std::size_t most_frames_kept = 1 << 16;

// Innermost first, with the addresses left to the caller. They are in `spill` if the table is full.
// Empty when memory or descriptors have run out; asking again may then succeed.
std::span<const Frame> frames_at(const LoadedModule& module, CodeAddress address, Arena& spill);

}  // namespace cairn::runtime
