// The operands of an instruction, read back from its text. A trace records what was written, and
// not what was read; this is how a step's sentence can still say that `mov` loaded n.
//
// It knows Intel's syntax, `dword ptr [rbp+rax*4-0x14]`, and RISC-V's, `-20(s0)`.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "trace/catalog.hpp"

namespace cairn::trace {

struct Operand {
  enum class Kind : std::uint8_t { other, in_register, number, in_memory };

  struct Term {
    RegisterId id = none;
    std::uint64_t scale = 1;
  };

  Kind kind = Kind::other;
  std::string_view text;         // For memory that is named, such as a global, the name.
  std::uint64_t size = 0;        // In bytes, or 0 when the text does not say.
  RegisterId id = none;          // "eax" is rax, of size 4.
  std::uint64_t number = 0;      // Or, in memory, the displacement,
  std::vector<Term> terms = {};  // to which these add. Empty when the address is unknown.
};

struct Operation {
  std::string_view mnemonic;  // With any prefix: "rep stosq".
  std::vector<Operand> operands = {};
};

// Its views are of `text`.
Operation parse_operation(const Machine& machine, std::string_view text);

}  // namespace cairn::trace
