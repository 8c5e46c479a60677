// Carries facts between callers and callees until nothing changes.
//
// Callers show arguments that a function ignores: no compiler sets a register for nothing. Callees
// show arguments that a function only hands on: if it calls one that takes ecx, and has not touched
// ecx, then it takes ecx too. Each step only adds, so this ends, recursion or not.
#pragma once

#include <span>
#include <vector>

#include "recognize/facts.hpp"

namespace cairn::recognize {

// How a routine is called.
struct Usage {
  std::span<const Site> sites = {};
  RegisterSet registers = 0;      // Its arguments.
  RegisterSet ever_prepared = 0;  // By some caller.
  RegisterSet ever_garbage = 0;   // So not an argument.
  RegisterSet results_read = 0;
  bool has_unknown_tail = false;  // It hands all of its arguments to code that cannot be read.
};

// By RoutineId. It also completes the facts, and sorts the sites by callee.
std::vector<Usage> propagate(Knowledge& knowledge);

// The bytes that a caller put on the stack, shadow space apart, when its code makes that plain.
std::optional<std::uint32_t> bytes_supplied(const Site& site, unsigned word, unsigned shadow_space);

}  // namespace cairn::recognize
