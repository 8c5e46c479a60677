// The other spellings of single instructions. The assembler reads them, and the disassembler
// writes those that are `shown`.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "isa/riscv.hpp"

namespace cairn::riscv {

namespace spelling {
enum : std::uint8_t {
  rars = 1,
  gnu = 2,
  both = rars | gnu,
  shown = 4,
  basic = 8,      // RARS takes it for a real instruction, not a pseudo-instruction.
  gnu_only = 16,  // In RARS's dialect it is a mistake, even with Cairn's extensions.
};
}  // namespace spelling

struct Alias {
  std::string_view name;

  // The table's letters, and:  U  a float register that is both rs1 and rs2
  //                            z  Z, but RARS lets it have 12 bits
  //                            f  a fence's two sets as numbers
  std::string_view operands;
  std::uint8_t spellings;
  Instruction fixed;  // The operands fill in the rest.
};

// Where several fit, the first is the one to use.
std::span<const Alias> aliases();

}  // namespace cairn::riscv
