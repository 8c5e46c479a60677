#include "riscv/asm_helpers.hpp"

#include "base/failure.hpp"

namespace cairn::riscv::assembler {
namespace {

struct Helper {
  std::string_view name;
  std::string_view body;
};

constexpr std::string_view copy = R"(
  mv t0, a0
  li t1, 1
  bleu a0, a1, 2f
  add t0, t0, a2; addi t0, t0, -1
  add a1, a1, a2; addi a1, a1, -1
  li t1, -1
  j 2f
1:lbu t2, 0(a1); sb t2, 0(t0)
  add t0, t0, t1; add a1, a1, t1; addi a2, a2, -1
2:bnez a2, 1b
  ret)";

constexpr Helper for_both[] = {
    {"memcpy", copy},
    {"memmove", copy},
    {"memset", R"(
  mv t0, a0; add a2, a2, a0
  j 2f
1:sb a1, 0(t0); addi t0, t0, 1
2:bne t0, a2, 1b
  ret)"},
    {"memcmp", R"(
  mv t0, a0; add a2, a2, a0; li a0, 0
1:beq t0, a2, 2f
  lbu t1, 0(t0); lbu t2, 0(a1); sub a0, t1, t2
  addi t0, t0, 1; addi a1, a1, 1
  beqz a0, 1b
2:ret)"},
    {"strlen", R"(
  addi t0, a0, -1
1:addi t0, t0, 1; lbu t1, 0(t0)
  bnez t1, 1b
  sub a0, t0, a0
  ret)"},
};

// For code that was compiled without the M extension. "si" is 32 bits, and "di" 64.
constexpr Helper for_rv64[] = {
    {"__muldi3", "mul a0, a0, a1; ret"},    {"__divdi3", "div a0, a0, a1; ret"},
    {"__udivdi3", "divu a0, a0, a1; ret"},  {"__moddi3", "rem a0, a0, a1; ret"},
    {"__umoddi3", "remu a0, a0, a1; ret"},  {"__divsi3", "divw a0, a0, a1; ret"},
    {"__udivsi3", "divuw a0, a0, a1; ret"}, {"__modsi3", "remw a0, a0, a1; ret"},
    {"__umodsi3", "remuw a0, a0, a1; ret"}, {"__mulsi3", "mulw a0, a0, a1; ret"},
};

constexpr Helper for_rv32[] = {
    {"__mulsi3", "mul a0, a0, a1; ret"},
    {"__divsi3", "div a0, a0, a1; ret"},
    {"__udivsi3", "divu a0, a0, a1; ret"},
    {"__modsi3", "rem a0, a0, a1; ret"},
    {"__umodsi3", "remu a0, a0, a1; ret"},
    {"__muldi3", R"(
  mul a1, a1, a2; mul a3, a3, a0; mulhu t0, a0, a2
  add a1, a1, a3; add a1, a1, t0; mul a0, a0, a2
  ret)"},
    {"__udivdi3", "divide; ret"},
    {"__umoddi3", "divide; mv a0, t0; mv a1, t1; ret"},
    {"__divdi3", R"(
  xor a4, a1, a3
  negate_if a1, a0, a1; negate_if a3, a2, a3
  divide
  negate_if a4, a0, a1
  ret)"},
    {"__moddi3", R"(
  mv a4, a1
  negate_if a1, a0, a1; negate_if a3, a2, a3
  divide
  mv a0, t0; mv a1, t1; negate_if a4, a0, a1
  ret)"},
    {"__ashldi3", "shift sll, srl, srli, a0, a1; ret"},
    {"__lshrdi3", "shift srl, sll, slli, a1, a0; ret"},
    {"__ashrdi3", R"(
  srai a4, a1, 31; xor a0, a0, a4; xor a1, a1, a4
  shift srl, sll, slli, a1, a0
  xor a0, a0, a4; xor a1, a1, a4
  ret)"},
};

// `divide` leaves a1:a0 / a3:a2 in a1:a0, and the remainder in t1:t0.
constexpr std::string_view rv32_macros = R"(
.macro divide
  li t0, 0; li t1, 0; li t2, 64
1:srli t4, t1, 31
  slli t1, t1, 1; srli t3, t0, 31; or t1, t1, t3
  slli t0, t0, 1; srli t3, a1, 31; or t0, t0, t3
  slli a1, a1, 1; srli t3, a0, 31; or a1, a1, t3
  slli a0, a0, 1
  sltu t3, t0, a2
  bnez t4, 2f; bgtu t1, a3, 2f; bltu t1, a3, 3f; bnez t3, 3f
2:sub t0, t0, a2; sub t1, t1, a3; sub t1, t1, t3; ori a0, a0, 1
3:addi t2, t2, -1
  bnez t2, 1b
.endm
.macro negate_if sign, low, high
  bgez \sign, 1f
  snez t3, \low; neg \low, \low; neg \high, \high; sub \high, \high, t3
1:
.endm
.macro shift along, back, back_by, from, into
  andi t0, a2, 32; beqz t0, 1f
  mv \into, \from; li \from, 0
1:not t0, a2; \back_by t1, \from, 1; \back t1, t1, t0
  \along \into, \into, a2; or \into, \into, t1; \along \from, \from, a2
.endm
)";

void append(std::string& source, std::string_view name, std::string_view body) {
  source.append(".weak ").append(name).append("\n.type ").append(name).append(", @function\n");
  source.append(name).append(": ").append(body).append("\n");
}

// The caller counts on the frame's size: ra and `count` saved registers, rounded up to 16 bytes.
void append_save_and_restore(std::string& source, unsigned count, Xlen xlen) {
  const unsigned word = static_cast<unsigned>(xlen) / 8;
  const std::uint64_t frame = round_up((count + 1) * word, 16);
  std::string save = concatenate("addi sp, sp, -", frame, '\n');
  std::string restore;
  for (unsigned index = 0; index <= count; ++index) {
    const std::string slot = (index == 0 ? "ra" : 's' + std::to_string(index - 1)) + ", " +
                             std::to_string(frame - (index + 1) * word) + "(sp)\n";
    save += (word == 4 ? "sw " : "sd ") + slot;
    restore += (word == 4 ? "lw " : "ld ") + slot;
  }
  append(source, "__riscv_save_" + std::to_string(count), save + "jr t0");
  append(source, "__riscv_restore_" + std::to_string(count),
         restore + "addi sp, sp, " + std::to_string(frame) + "; ret");
}

}  // namespace

std::string helper_source(Xlen xlen) {
  std::string source(xlen == Xlen::rv32 ? rv32_macros : "");
  using Helpers = std::span<const Helper>;
  for (const Helpers helpers :
       {Helpers(for_both), xlen == Xlen::rv32 ? Helpers(for_rv32) : Helpers(for_rv64)}) {
    for (const Helper& helper : helpers) append(source, helper.name, helper.body);
  }
  for (unsigned count = 0; count <= 12; ++count) append_save_and_restore(source, count, xlen);
  return source;
}

bool is_helper(std::string_view name, std::string_view source) {
  return source.find(".weak " + std::string(name) + '\n') != std::string_view::npos;
}

}  // namespace cairn::riscv::assembler
