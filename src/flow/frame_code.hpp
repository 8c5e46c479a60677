// Finds the instructions with which an x86 function makes its frame and takes it down.
//
// Optimisers mix these with other work, and move them past an early return, so each instruction is
// judged alone: a prologue need not be one run.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "isa/x86.hpp"
#include "trace/catalog.hpp"

namespace cairn::flow {

// What only the whole program can tell of a call or jump.
enum class Transfer : std::uint8_t {
  ordinary,
  leaves_function,  // A tail call.
  makes_frame,      // A helper that does a part of the prologue, such as __chkstk.
  ends_frame,
};

// The part that each instruction belongs to. `code` starts at the function's entry, and
// `transfer_at` takes an index into it.
std::vector<trace::Part> find_parts(std::span<const isa::x86::Instruction> code,
                                    const std::function<Transfer(std::size_t)>& transfer_at);

// Whether it reads the thread's canary: fs:[0x28], or gs:[0x14] on i386.
bool reads_canary(const isa::x86::Instruction& instruction);

}  // namespace cairn::flow
