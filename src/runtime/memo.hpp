// Remembers a thread's last walk, because its next one mostly ends in the same frames.
//
// Each step of a walk waits for the one before. Checking a remembered walk does not: the addresses
// to read are all known, so the processor reads many at once. A walk is a function of the words
// that it read and the modules that it passed through. So if those are unchanged from some frame
// outward, and a new walk arrives at that frame, the rest of the new walk is the old one.
#pragma once

#include <cstddef>
#include <span>

#include "runtime/quick_walk.hpp"

namespace cairn::runtime {

// Stores as many return addresses as fit, and returns how many the whole stack has. Returns 0 when
// it cannot help, as with a frame that needs the general walk. `start` must be in `thread_stack`.
std::size_t walk_with_memo(const Position& start, std::span<void*> addresses);

}  // namespace cairn::runtime
