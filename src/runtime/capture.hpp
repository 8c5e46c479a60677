// Takes the calling thread's stack, by the cheapest of three walks that can: the memo of the last
// one, the quick walk, and for each frame that is too much for that, the general unwinder.
#pragma once

#include <cstddef>
#include <span>

#include "runtime/quick_walk.hpp"
#include "unwind/walk.hpp"

namespace cairn::runtime {

struct Captured {
  std::size_t count = 0;
  unwind::Stop stop = unwind::Stop::outermost;
};

// `is_exact` is empty, or as long as `addresses` and all false. It is set for each address that
// is not a return address, but the instruction that its frame runs next.
Captured capture(const Position& start, std::span<void*> addresses, std::span<bool> is_exact = {});

}  // namespace cairn::runtime
