// The routines that compilers call without being asked: to copy a struct, to divide in 64 bits, or
// under -msave-restore. A linker would take them from libgcc and the C library, and the output of
// `gcc -S` comes with neither.
#pragma once

#include <string>
#include <string_view>

#include "isa/riscv.hpp"

namespace cairn::riscv::assembler {

// In GNU's dialect. Every name is weak, so a program's own definition wins.
std::string helper_source(Xlen xlen);

bool is_helper(std::string_view name, std::string_view source);

}  // namespace cairn::riscv::assembler
