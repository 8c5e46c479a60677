#ifdef __x86_64__

#include "runtime/host.hpp"

asm(R"(
  .pushsection .text
  .globl cairn_save_registers, cairn_call_on_stack
  .hidden cairn_save_registers, cairn_call_on_stack

  .type cairn_save_registers, @function
cairn_save_registers:
  .cfi_startproc
  mov %rbx, 3*8(%rdi)
  mov %rbp, 6*8(%rdi)
  lea 8(%rsp), %rax
  mov %rax, 7*8(%rdi)
  mov %r12, 12*8(%rdi)
  mov %r13, 13*8(%rdi)
  mov %r14, 14*8(%rdi)
  mov %r15, 15*8(%rdi)
  mov (%rsp), %rax
  mov %rax, 16*8(%rdi)
  ret
  .cfi_endproc
  .size cairn_save_registers, . - cairn_save_registers

  .type cairn_call_on_stack, @function
cairn_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  ret
  .cfi_endproc
  .size cairn_call_on_stack, . - cairn_call_on_stack
  .popsection
)");

namespace cairn::runtime {

constinit const unwind::Machine& host = unwind::x86_64;

}  // namespace cairn::runtime

#endif
