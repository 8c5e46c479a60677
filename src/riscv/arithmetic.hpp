// The integer instructions as functions of their operands.
#pragma once

#include <algorithm>
#include <cstdint>

#include "isa/riscv.hpp"

namespace cairn::riscv {

// Neither dividing by zero nor overflow traps.
template <typename Integer>
constexpr Integer quotient_of(Integer dividend, Integer divisor) {
  if (divisor == 0) return static_cast<Integer>(-1);
  if (Integer(-1) < Integer(0) && divisor == Integer(-1)) {
    return static_cast<Integer>(0 - static_cast<std::uint64_t>(dividend));
  }
  return dividend / divisor;
}

template <typename Integer>
constexpr Integer remainder_of(Integer dividend, Integer divisor) {
  if (divisor == 0) return dividend;
  return Integer(-1) < Integer(0) && divisor == Integer(-1) ? 0 : dividend % divisor;
}

// Only the register-to-register form of each: `addi` is `add` here. RV32's instructions are RV64's
// `w` ones, except for the high multiplications, which `is_narrow` picks.
[[gnu::always_inline]] constexpr std::uint64_t calculate(Op op, std::uint64_t a, std::uint64_t b,
                                                         bool is_narrow = false) {
  __extension__ using Wide = __int128;
  __extension__ using UnsignedWide = unsigned __int128;
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  const auto low_a = static_cast<std::uint32_t>(a);
  const auto low_b = static_cast<std::uint32_t>(b);
  constexpr auto word = [](std::uint64_t value) { return static_cast<std::int32_t>(value); };
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::sll: return a << (b & 63);
    case Op::srl: return a >> (b & 63);
    case Op::sra: return signed_a >> (b & 63);
    case Op::xor_: return a ^ b;
    case Op::or_: return a | b;
    case Op::and_: return a & b;
    case Op::addw: return word(a + b);
    case Op::subw: return word(a - b);
    case Op::sllw: return word(low_a << (b & 31));
    case Op::srlw: return word(low_a >> (b & 31));
    case Op::sraw: return word(a) >> (b & 31);

    case Op::mul: return a * b;
    case Op::mulw: return word(a * b);
    case Op::mulh:
      if (is_narrow) return word(a * b >> 32);
      return static_cast<std::uint64_t>(Wide{signed_a} * signed_b >> 64);
    case Op::mulhsu:
      if (is_narrow) return word(a * low_b >> 32);
      return static_cast<std::uint64_t>(Wide{signed_a} * Wide{b} >> 64);
    case Op::mulhu:
      if (is_narrow) return word(std::uint64_t{low_a} * low_b >> 32);
      return static_cast<std::uint64_t>(UnsignedWide{a} * b >> 64);
    case Op::div: return quotient_of(signed_a, signed_b);
    case Op::divu: return quotient_of(a, b);
    case Op::rem: return remainder_of(signed_a, signed_b);
    case Op::remu: return remainder_of(a, b);
    case Op::divw: return quotient_of(word(a), word(b));
    case Op::divuw: return word(quotient_of(low_a, low_b));
    case Op::remw: return remainder_of(word(a), word(b));
    case Op::remuw: return word(remainder_of(low_a, low_b));

    case Op::beq: return a == b;
    case Op::bne: return a != b;
    case Op::slt:
    case Op::blt: return signed_a < signed_b;
    case Op::sltu:
    case Op::bltu: return a < b;
    case Op::bge: return signed_a >= signed_b;
    case Op::bgeu: return a >= b;
    default: return 0;
  }
}

// What an atomic instruction leaves in memory. A word's operands are sign-extended.
constexpr std::uint64_t combine(Op op, std::uint64_t old, std::uint64_t operand) {
  const bool is_less = static_cast<std::int64_t>(old) < static_cast<std::int64_t>(operand);
  // clang-format off
  switch (op) {
    case Op::amoadd_w:  case Op::amoadd_d:  return old + operand;
    case Op::amoxor_w:  case Op::amoxor_d:  return old ^ operand;
    case Op::amoand_w:  case Op::amoand_d:  return old & operand;
    case Op::amoor_w:   case Op::amoor_d:   return old | operand;
    case Op::amomin_w:  case Op::amomin_d:  return is_less ? old : operand;
    case Op::amomax_w:  case Op::amomax_d:  return is_less ? operand : old;
    case Op::amominu_w: case Op::amominu_d: return std::min(old, operand);
    case Op::amomaxu_w: case Op::amomaxu_d: return std::max(old, operand);
    default:                                return operand;
  }
  // clang-format on
}

// The register-to-register instruction that does the same sum in registers of that width.
constexpr Op operation_of(Op op, Xlen xlen) {
  const bool is_narrow = xlen == Xlen::rv32;
  // clang-format off
  switch (op) {
    case Op::add: case Op::addi: return is_narrow ? Op::addw : Op::add;
    case Op::sll: case Op::slli: return is_narrow ? Op::sllw : Op::sll;
    case Op::srl: case Op::srli: return is_narrow ? Op::srlw : Op::srl;
    case Op::sra: case Op::srai: return is_narrow ? Op::sraw : Op::sra;
    case Op::sub:   return is_narrow ? Op::subw : op;
    case Op::mul:   return is_narrow ? Op::mulw : op;
    case Op::div:   return is_narrow ? Op::divw : op;
    case Op::divu:  return is_narrow ? Op::divuw : op;
    case Op::rem:   return is_narrow ? Op::remw : op;
    case Op::remu:  return is_narrow ? Op::remuw : op;
    case Op::slti:  return Op::slt;
    case Op::sltiu: return Op::sltu;
    case Op::xori:  return Op::xor_;
    case Op::ori:   return Op::or_;
    case Op::andi:  return Op::and_;
    case Op::addiw: return Op::addw;
    case Op::slliw: return Op::sllw;
    case Op::srliw: return Op::srlw;
    case Op::sraiw: return Op::sraw;
    default:        return op;
  }
  // clang-format on
}

}  // namespace cairn::riscv
