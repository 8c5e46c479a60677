// What Cairn knows of each x86 mnemonic, beyond the operands that Zydis reports.
#pragma once

#include <Zydis/Mnemonic.h>

#include "isa/x86.hpp"

namespace cairn::isa::x86 {

struct Mnemonic {
  Operation operation = Operation::other;
  std::int8_t x87_pushes = 0;
  bool cancels_itself = false;  // With the same register twice, its result is a constant.
  bool keeps_rest = false;      // It reads its first source only to keep the lanes that it skips.
  bool is_obsolete = false;
};

const Mnemonic& mnemonic_row(ZydisMnemonic mnemonic);

}  // namespace cairn::isa::x86
