// A trace as a flip book: the stack after each frame or value is pushed or popped.
#pragma once

#include "report/output.hpp"
#include "trace/reader.hpp"

namespace cairn::report {

// Only the two innermost frames show their slots, and the middle of a deep stack is left out,
// unless `shows_all`.
void print_steps(trace::Reader& reader, Destination& output, bool shows_all);

}  // namespace cairn::report
