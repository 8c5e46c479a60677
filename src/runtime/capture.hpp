// Takes the calling thread's stack, by the cheapest of three walks that can: the memo of the last
// one, the quick walk, and for each frame that is too much for that, the general unwinder.
#pragma once

#include <cairn/trace.hpp>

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

Captured capture(const unwind::Frame& start, std::span<void*> addresses,
                 std::span<bool> is_exact = {});

// `Trace::current`, as if the frame at `start` had called it.
Trace trace_from(const Position& start, std::size_t skip, std::size_t depth);

// The innermost frame of a `ucontext_t`.
unwind::Frame frame_of_context(const void* context);

}  // namespace cairn::runtime
