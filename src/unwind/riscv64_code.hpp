// RISC-V's `Machine::read_code`.
#pragma once

#include "unwind/machine.hpp"

namespace cairn::unwind {

std::optional<FixedRule> read_riscv64_code(Memory& memory, std::uint64_t address,
                                           std::optional<std::uint64_t> entered);

}  // namespace cairn::unwind
