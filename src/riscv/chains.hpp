// Pairs of arithmetic instructions in which the second takes the first one's result.
#pragma once

#include "riscv/core.hpp"

namespace cairn::riscv {

// One handler for both, or null. It may swap the second's operands.
Handler chain(const Slot& first, Slot& second);

}  // namespace cairn::riscv
