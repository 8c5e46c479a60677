// Runs a machine to its end.
#pragma once

#include "riscv/machine.hpp"

namespace cairn::riscv {

Ending interpret(Machine& machine);

}  // namespace cairn::riscv
