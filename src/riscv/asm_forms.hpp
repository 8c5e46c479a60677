// Every way to write an instruction, by mnemonic: the rows of the instruction table, their aliases,
// and the pseudo-instructions that become several.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/riscv_aliases.hpp"
#include "riscv/asm_rules.hpp"

namespace cairn::riscv::assembler {

enum class Expansion : std::uint8_t {
  none,
  constant,  // li
  far,       // auipc or lui into a temporary, and then the instruction with the low 12 bits.
  extend,    // A shift left and back, which keeps `immediate` bits.
};

struct Form {
  // The letters of riscv_table.hpp and riscv_aliases.hpp, and:
  //   v  any number       L  a label       x  the temporary register, which is otherwise rd
  std::string_view operands;
  std::uint8_t spellings = 0;
  Expansion expansion = Expansion::none;
  Instruction fixed;
};

// In the order to try them. Some may be closed to the rules in force. Case is ignored.
std::span<const Form> forms_of(std::string_view mnemonic);

bool is_open(const Form& form, const Rules& rules);
bool is_mnemonic(std::string_view name, const Rules& rules);
std::vector<std::string_view> mnemonics(const Rules& rules);

// "a register", "an instruction" and so on, when `name` cannot be a macro's or a constant's.
std::string_view reserved_as(std::string_view name, const Rules& rules);

}  // namespace cairn::riscv::assembler
