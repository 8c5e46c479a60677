// AArch64. Included by host.hpp, which says what each part is.
#pragma once

namespace cairn::runtime::host {

inline constexpr const unwind::Machine& machine = unwind::aarch64;
constexpr bool frame_record_floats = true;
constexpr std::uint64_t frame_record_below = 0;

[[gnu::always_inline]] inline std::pair<std::uint64_t, std::uint64_t> caller() {
#ifdef __clang__  // Its __builtin_dwarf_cfa is the frame pointer.
  const void* stack_pointer = __builtin_sponentry();
#else
  const void* stack_pointer = __builtin_dwarf_cfa();
#endif
  return {reinterpret_cast<std::uint64_t>(stack_pointer),
          reinterpret_cast<std::uint64_t>(__builtin_frame_address(0))};
}

// xpaclri is spelled as the hint that it is to a processor with no pointer authentication.
inline std::uint64_t unsign(std::uint64_t address) {
  asm("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
  return address;
}

inline unwind::Frame frame_of(const mcontext_t& context) {
  const Bytes whole(reinterpret_cast<const std::uint8_t*>(&context), sizeof context);
  return unwind::Frame::from_kernel(machine, whole.subspan(offsetof(mcontext_t, regs)));
}

}  // namespace cairn::runtime::host

// clang-format off
#define CAIRN_SAVE_REGISTERS                                                               \
  "stp x19, x20, [x0, 19*8]; stp x21, x22, [x0, 21*8]; stp x23, x24, [x0, 23*8]\n"         \
  "stp x25, x26, [x0, 25*8]; stp x27, x28, [x0, 27*8]; stp x29, x30, [x0, 29*8]\n"         \
  "mov x1, sp; str x1, [x0, 31*8]; ret"

#define CAIRN_CALL_ON_STACK                                                                      \
  "stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8\n"  \
  "mov x29, sp; .cfi_def_cfa_register 29\n"                                                      \
  "mov sp, x2; blr x1; mov sp, x29\n"                                                            \
  "ldp x29, x30, [sp], 16; .cfi_def_cfa 31, 0; .cfi_restore 29; .cfi_restore 30; ret"
// clang-format on
