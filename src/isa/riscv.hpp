// RISC-V instructions: RV32 and RV64 with I, M, A, F, D, C, Zicsr, Zifencei and `uret`. One table,
// riscv_table.hpp, drives all that is here. A compressed instruction is only a shorter spelling,
// so it decodes to the instruction that it stands for, with a size of 2.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "isa/riscv_table.hpp"

namespace cairn::riscv {

enum class Xlen : std::uint8_t { rv32 = 32, rv64 = 64 };

enum class Op : std::uint8_t {
  illegal,
#define CAIRN_OP(op, ...) op,
  CAIRN_RISCV_INSTRUCTIONS(CAIRN_OP)
#undef CAIRN_OP
};

enum class Kind : std::uint8_t { other, load, store, atomic, branch, jump, system };

struct Definition {
  Op op;
  std::string_view name;
  std::string_view operands;  // The letters that riscv_table.hpp explains.
  std::uint32_t match;        // A word is this instruction when (word & mask) == match.
  std::uint32_t mask;
  bool rv64_only;
  Kind kind;
  std::uint8_t access_size;  // Bytes of memory read or written, at rs1 + immediate.
};

// In the order of Op, so `illegal` is first.
std::span<const Definition> definitions();
const Definition& definition(Op op);

// The integer registers by their ABI names. A RegisterSet and `register_name` count the float
// registers on from `first_float`.
namespace reg {
// clang-format off
enum : std::uint8_t {
  zero, ra, sp, gp, tp, t0, t1, t2, s0, s1, a0, a1, a2, a3, a4, a5,
  a6, a7, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, t3, t4, t5, t6,
  first_float,
};
// clang-format on
}  // namespace reg

using RegisterSet = std::uint64_t;  // Bit n is xn, and bit 32 + n is fn.

inline constexpr std::uint8_t dynamic_rounding = 7;

// A field that the instruction lacks is 0. Registers are 0 to 31, of the kind that `op` implies.
struct Instruction {
  Op op = Op::illegal;
  std::uint8_t size = 4;
  std::uint8_t rd = 0;
  std::uint8_t rs1 = 0;  // Also the 5-bit number of csrrwi, csrrsi and csrrci.
  std::uint8_t rs2 = 0;
  std::uint8_t rs3 = 0;
  std::uint8_t mode = 0;  // The rounding mode, 0 to 7; or an atomic's aq (2) and rl (1).

  // Ready to use: sign-extended, already shifted for lui and auipc, and for a branch or jal the
  // distance in bytes. It is also a shift's amount, a CSR's number, or a fence's two sets.
  std::int32_t immediate = 0;

  bool operator==(const Instruction&) const = default;
};

// Only the low half of `word` matters when that is a compressed instruction.
Instruction decode(std::uint32_t word, Xlen xlen);

// The instruction at the start of `code`. One that is cut short is illegal.
Instruction decode(Bytes code, Xlen xlen);

// Always the 4-byte form. The fields must be in range.
std::uint32_t encode(const Instruction& instruction);

// Neither ever holds x0, and both are empty for ecall, whose registers depend on the call.
RegisterSet reads(const Instruction& instruction);
RegisterSet writes(const Instruction& instruction);

// Where a branch or jal at `address` goes.
std::optional<std::uint64_t> target_of(const Instruction& instruction, std::uint64_t address);

// "addi sp, sp, -16", with the usual short forms: "ret", "mv a0, s0". A target is written as
// `target_name`, or without one as its address.
std::string text_of(const Instruction& instruction, std::uint64_t address,
                    std::string_view target_name = {});

// Numbers are 0 to 63. Names are the ABI's; "x5", "f5" and "fp" are found too.
std::string_view register_name(unsigned number);
std::optional<std::uint8_t> find_register(std::string_view name);

// The user-level CSRs. The name is empty for any other number.
std::string_view csr_name(unsigned number);
std::optional<std::uint16_t> find_csr(std::string_view name);

std::string_view rounding_mode_name(unsigned mode);
std::optional<std::uint8_t> find_rounding_mode(std::string_view name);

}  // namespace cairn::riscv
