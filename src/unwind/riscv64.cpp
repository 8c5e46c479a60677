// RISC-V 64, from its ELF psABI ("DWARF Register Numbers", "Frame Pointer Convention").
#include <elf.h>

#include <array>

#include "unwind/machine.hpp"
#include "unwind/riscv64_code.hpp"

namespace cairn::unwind {
namespace {

// x0 to x31 are numbered 0 to 31.
enum : std::uint8_t { ra = 1, sp, gp, tp, s0 = 8, s1 };

constexpr FixedRule at_entry = {.base = sp,
                                .cfa_offset = 0,
                                .return_address = FixedRule::not_saved,
                                .frame_pointer = FixedRule::not_saved};

constexpr auto frameless = std::to_array<Pattern>({
    {"|????????????????67030e00", at_entry},  // A PLT stub: auipc t3; ld t3; jalr t1, t3
    {"|????????67030e00", at_entry},
    {"|67030e00", at_entry},
    {"|67800000", at_entry},  // ret
    {"|8280", at_entry},      // c.ret
});

// li a7, __NR_rt_sigreturn; ecall
constexpr auto signal_return =
    std::to_array<std::string_view>({"|9308b00873000000", "9308b008|73000000"});

std::optional<CallInstruction> call_before(std::uint64_t address, Bytes code) {
  const auto before = load<std::int32_t>(code.last(8).data());
  const auto word = load<std::int32_t>(code.last(4).data());
  if (address % 2 != 0) return {};
  if ((word & 0xfff) == 0x0ef) {  // jal ra, whose offset is stored as bits 20, 10:1, 11 and 19:12.
    const std::int32_t offset =
        (word >> 11 & ~0xfffff) | (word >> 20 & 0x7fe) | (word >> 9 & 0x800) | (word & 0xff000);
    return CallInstruction{.target = address - 4 + offset};
  }
  if ((word & 0xfffff) == 0x080e7 && (before & 0xfff) == 0x097) {  // auipc ra; jalr ra, ra
    return CallInstruction{.target = address - 8 + (before & ~0xfff) + (word >> 20)};
  }
  const bool is_jalr = (word & 0x7fff) == 0x0e7;
  const bool is_compressed_jalr = (word >> 16 & 0xf07f) == 0x9002 && (word >> 16 & 0xf80) != 0;
  return is_jalr || is_compressed_jalr ? std::optional(CallInstruction{}) : std::nullopt;
}

// The kernel keeps the program counter where x0 would be.
constexpr auto kernel_layout = std::to_array<std::uint8_t>({Machine::nowhere,
                                                            1,
                                                            2,
                                                            3,
                                                            4,
                                                            5,
                                                            6,
                                                            7,
                                                            8,
                                                            9,
                                                            10,
                                                            11,
                                                            12,
                                                            13,
                                                            14,
                                                            15,
                                                            16,
                                                            17,
                                                            18,
                                                            19,
                                                            20,
                                                            21,
                                                            22,
                                                            23,
                                                            24,
                                                            25,
                                                            26,
                                                            27,
                                                            28,
                                                            29,
                                                            30,
                                                            31});

}  // namespace

constinit const Machine riscv64 = {
    .elf_machine = EM_RISCV,
    .address_size = 8,
    .stack_pointer = sp,
    .frame_pointer = s0,
    .return_address = ra,
    .return_address_is_pc = false,
    .preserved = Registers::bit(gp, tp, s0, s1, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27),
    .at_entry = at_entry,
    .by_frame_pointer = {.base = s0, .cfa_offset = 0, .return_address = -8, .frame_pointer = -16},
    .frameless = frameless,
    .signal_return = signal_return,
    .signal_registers = 128 + 176,  // siginfo_t, and the head of ucontext_t.
    .call_before = call_before,
    .read_code = read_riscv64_code,
    .kernel_layout = kernel_layout,
    .kernel_pc = 0,
};

}  // namespace cairn::unwind
