// Says why a line is no instruction, and what was probably meant.
#pragma once

#include <span>

#include "riscv/asm_forms.hpp"
#include "riscv/asm_operands.hpp"

namespace cairn::riscv::assembler {

enum class Fit : std::uint8_t { wrong_kind, out_of_range, fits };

// How far the operands got with one form.
struct Attempt {
  const Form* form = nullptr;
  std::size_t accepted = 0;  // Operands.
  char letter = 0;           // The one that refused the next operand; 0 when too many are left.
  Fit fit = Fit::wrong_kind;
};

Mistake about_mnemonic(const Pass& pass, Tokens line);
Mistake about_operands(const Pass& pass, const Token& mnemonic, std::span<const Operand> operands,
                       const Attempt& best);
Mistake about_range(Span span, std::int64_t value, char letter, Op op, const Rules& rules);
Mistake about_unknown(Pass& pass, Span span, const Unknown& why);

}  // namespace cairn::riscv::assembler
