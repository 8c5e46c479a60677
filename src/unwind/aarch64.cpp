// AArch64, from "DWARF for the Arm 64-bit Architecture" and AAPCS64 ("The Frame Pointer").
#include <elf.h>

#include <array>

#include "unwind/machine.hpp"

namespace cairn::unwind {
namespace {

// x0 to x30 are numbered 0 to 30.
enum : std::uint8_t { fp = 29, lr, sp };

constexpr FixedRule at_entry = {.base = sp,
                                .cfa_offset = 0,
                                .return_address = FixedRule::not_saved,
                                .frame_pointer = FixedRule::not_saved};

constexpr auto frameless = std::to_array<Pattern>({
    {"|????????????????????????20021fd6", at_entry},  // A PLT stub: adrp; ldr; add; br x17
    {"|????????????????20021fd6", at_entry},
    {"|????????20021fd6", at_entry},
    {"|20021fd6", at_entry},
    {"|5f2403d5", at_entry},  // bti c
    {"|3f2303d5", at_entry},  // paciasp
    {"|bf2303d5", at_entry},  // autiasp
    {"|c0035fd6", at_entry},  // ret
});

// mov x8, #__NR_rt_sigreturn; svc #0
constexpr auto signal_return =
    std::to_array<std::string_view>({"|681180d2010000d4", "681180d2|010000d4"});

std::optional<CallInstruction> call_before(std::uint64_t address, Bytes code) {
  const auto word = load<std::uint32_t>(code.last(4).data());
  if (address % 4 != 0) return {};
  if (word >> 26 == 0b100101) {  // bl, with a signed count of words.
    return CallInstruction{.target = address - 4 + (static_cast<std::int32_t>(word << 6) >> 4)};
  }
  const bool is_blr = (word & 0xfffffc1f) == 0xd63f0000;
  const bool is_authenticated_blr = (word & 0xfefff800) == 0xd63f0800;
  return is_blr || is_authenticated_blr ? std::optional(CallInstruction{}) : std::nullopt;
}

constexpr auto kernel_layout =
    std::to_array<std::uint8_t>({0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31});

}  // namespace

constinit const Machine aarch64 = {
    .elf_machine = EM_AARCH64,
    .address_size = 8,
    .stack_pointer = sp,
    .frame_pointer = fp,
    .return_address = lr,
    .return_address_is_pc = false,
    .preserved = Registers::bit(19, 20, 21, 22, 23, 24, 25, 26, 27, 28, fp),
    .at_entry = at_entry,
    .by_frame_pointer = {.base = fp, .cfa_offset = 16, .return_address = -8, .frame_pointer = -16},
    .frame_record_floats = true,
    .signs_return_addresses = true,
    .frameless = frameless,
    .signal_return = signal_return,
    .signal_registers = 128 + 176 + 8,  // siginfo_t, the head of ucontext_t, the fault's address.
    .call_before = call_before,
    .kernel_layout = kernel_layout,
    .kernel_pc = 32,
};

}  // namespace cairn::unwind
