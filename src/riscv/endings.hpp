// Why a run ended, in words that name the cause rather than the symptom.
#pragma once

#include <string>

#include "riscv/machine.hpp"

namespace cairn::riscv {

struct Explanation {
  std::string cause;   // Empty when the program ended by its own choice.
  std::string advice;  // Empty when there is none.
};

Explanation explain(const Machine& machine, const Ending& ending);

// A line for each integer register, and for each float register that is not 0.
std::string describe_registers(const Machine& machine);

}  // namespace cairn::riscv
