// RISC-V 64. Included by host.hpp, which says what each part is.
#pragma once

namespace cairn::runtime::host {

inline constexpr const unwind::Machine& machine = unwind::riscv64;
constexpr bool frame_record_floats = false;
constexpr std::uint64_t frame_record_below = 16;

[[gnu::always_inline]] inline std::pair<std::uint64_t, std::uint64_t> caller() {
  const auto stack_pointer = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  return {stack_pointer, stack_pointer - frame_record_below};
}

inline std::uint64_t unsign(std::uint64_t address) { return address; }

inline unwind::Frame frame_of(const mcontext_t& context) {
  return unwind::Frame::from_kernel(
      machine, {reinterpret_cast<const std::uint8_t*>(&context), sizeof context});
}

}  // namespace cairn::runtime::host

// clang-format off
#define CAIRN_SAVE_REGISTERS                                                     \
  ".irp n, 1, 2, 3, 4, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27\n"           \
  "sd x\\n, \\n*8(a0)\n"                                                         \
  ".endr; ret"

#define CAIRN_CALL_ON_STACK                                                      \
  "addi sp, sp, -16; .cfi_def_cfa_offset 16\n"                                   \
  "sd ra, 8(sp); sd s0, 0(sp); .cfi_offset ra, -8; .cfi_offset s0, -16\n"        \
  "addi s0, sp, 16; .cfi_def_cfa s0, 0\n"                                        \
  "mv sp, a2; jalr a1; addi sp, s0, -16; .cfi_def_cfa sp, 16\n"                  \
  "ld ra, 8(sp); ld s0, 0(sp); .cfi_restore ra; .cfi_restore s0\n"               \
  "addi sp, sp, 16; .cfi_def_cfa_offset 0; ret"
// clang-format on
