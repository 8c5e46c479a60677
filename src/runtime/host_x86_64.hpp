// x86-64. Included by host.hpp, which says what each part is.
#pragma once

#include <array>

namespace cairn::runtime::host {

inline constexpr const unwind::Machine& machine = unwind::x86_64;
constexpr bool frame_record_floats = false;
constexpr std::uint64_t frame_record_below = 0;

[[gnu::always_inline]] inline std::pair<std::uint64_t, std::uint64_t> caller() {
  const auto record = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  return {record + 16, record};
}

inline std::uint64_t unsign(std::uint64_t address) { return address; }

inline unwind::Frame frame_of(const mcontext_t& context) {
  constexpr std::array by_number = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15};
  unwind::Frame frame{.address = CodeAddress::instruction(context.gregs[REG_RIP])};
  for (std::size_t number = 0; number < by_number.size(); ++number) {
    frame.registers.set(number, context.gregs[by_number[number]]);
  }
  return frame;
}

}  // namespace cairn::runtime::host

// clang-format off
#define CAIRN_SAVE_REGISTERS                                                                  \
  "mov %rbx, 3*8(%rdi); mov %rbp, 6*8(%rdi); lea 8(%rsp), %rax; mov %rax, 7*8(%rdi)\n"        \
  "mov %r12, 12*8(%rdi); mov %r13, 13*8(%rdi); mov %r14, 14*8(%rdi); mov %r15, 15*8(%rdi)\n"  \
  "mov (%rsp), %rax; mov %rax, 16*8(%rdi); ret"

#define CAIRN_CALL_ON_STACK                                    \
  "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n" \
  "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"               \
  "mov %rdx, %rsp; call *%rsi\n"                               \
  "leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp; ret"
// clang-format on
