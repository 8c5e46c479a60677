// How to leave a frame that has no call frame information: assembly, code made at run time, a
// linker's stubs, or an address that is no code at all.
//
// A frame pointer cannot be told from any other number in its register, so a guess counts only when
// the return address that it leads to lies just after a call instruction.
#pragma once

#include "unwind/walk.hpp"

namespace cairn::unwind {

// Absent when no guess is to be believed.
Rule guess_rule(const Machine& machine, AddressSpace& space, const Frame& frame);

// Absent unless `address` is in the code that `Machine::signal_return` describes.
Rule signal_return_rule(const Machine& machine, Memory& memory, std::uint64_t address);

}  // namespace cairn::unwind
