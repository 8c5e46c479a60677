// x86-64, from the System V psABI ("DWARF Register Number Mapping", "Procedure Linkage Table").
#include <elf.h>

#include <array>

#include "unwind/machine.hpp"

namespace cairn::unwind {
namespace {

// clang-format off
enum : std::uint8_t { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip };
// clang-format on

constexpr FixedRule after_pushes(int count) {
  return {.base = rsp,
          .cfa_offset = 8 + 8 * count,
          .return_address = -8,
          .frame_pointer = FixedRule::not_saved};
}

// GNU ld describes its PLT in .eh_frame, but lld and mold do not.
constexpr auto frameless = std::to_array<Pattern>({
    {"ff35????????|ff25", after_pushes(2)},  // The PLT's head: push the module; jump to the loader.
    {"|ff35????????ff25", after_pushes(1)},
    {"68????????|e9", after_pushes(1)},  // A stub's first use: push its number; jump to the head.
    {"|68????????e9", after_pushes(0)},
    {"|ff25", after_pushes(0)},      // jmp *slot(%rip)
    {"|f2ff25", after_pushes(0)},    // bnd jmp *slot(%rip)
    {"|f30f1efa", after_pushes(0)},  // endbr64
    {"|55", after_pushes(0)},        // push %rbp
    {"55|4889e5", after_pushes(1)},  // mov %rsp, %rbp
    {"|c3", after_pushes(0)},        // ret
});

// The length of an instruction that has one opcode byte and then these two.
std::size_t length_with_operand(std::uint8_t modrm, std::uint8_t sib) {
  const unsigned mode = modrm >> 6;
  if (mode == 3) return 2;
  const bool has_sib = (modrm & 7) == 4;
  const bool has_no_base = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;
  const std::size_t displacement = mode == 2 || has_no_base ? 4 : mode;
  return (has_sib ? 3 : 2) + displacement;
}

std::optional<CallInstruction> call_before(std::uint64_t address, Bytes code) {
  if (const Bytes direct = code.last(5); direct[0] == 0xe8) {
    return CallInstruction{.target = address + load<std::int32_t>(&direct[1])};
  }
  for (std::size_t length = 2; length <= code.size(); ++length) {
    const Bytes indirect = code.last(length);  // FF /2
    if (indirect[0] == 0xff && (indirect[1] & 0x38) == 0x10 &&
        length_with_operand(indirect[1], length > 2 ? indirect[2] : 0) == length) {
      return CallInstruction{};
    }
  }
  return {};
}

constexpr auto kernel_layout =
    std::to_array<std::uint8_t>({10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16});

}  // namespace

constinit const Machine x86_64 = {
    .elf_machine = EM_X86_64,
    .address_size = 8,
    .stack_pointer = rsp,
    .frame_pointer = rbp,
    .return_address = rip,
    .return_address_is_pc = true,
    .preserved = Registers::bit(rbx, rbp, r12, r13, r14, r15),
    .at_entry = after_pushes(0),
    .by_frame_pointer = {.base = rbp, .cfa_offset = 16, .return_address = -8, .frame_pointer = -16},
    .frameless = frameless,
    .call_before = call_before,
    .kernel_layout = kernel_layout,
    .kernel_pc = 16,
};

}  // namespace cairn::unwind
