// Reads a RISC-V function's frame from its instructions (unprivileged ISA, "RV64I" and "C").
//
// Compilers for this machine long wrote no call frame information for C, and no frame pointers
// either. Debian 12's C library has none even for `abort`, which is in every failed assertion's
// stack.
#include "unwind/riscv64_code.hpp"

namespace cairn::unwind {
namespace {

enum : std::uint8_t { ra = 1, sp, s0 = 8 };

// What an instruction does to the frame.
struct Effect {
  unsigned size = 2;
  std::int32_t growth = 0;  // Negative in an epilogue.
  bool loses_stack_pointer = false;
  std::int32_t stored = 0;  // This register is saved at sp + `offset`.
  std::int32_t offset = 0;
};

Effect compressed_effect(std::int32_t half) {
  const std::int32_t kind = half & 0xe003;
  const std::int32_t sign = (half & 0x1000) != 0 ? -1 : 0;
  if (kind == 0xe002) {  // c.sdsp
    return {.stored = half >> 2 & 31, .offset = (half >> 7 & 0x38) | (half >> 1 & 0x1c0)};
  }
  if ((half >> 7 & 31) != sp) return {};
  if (kind == 0x0001) return {.growth = -(sign * 32 | (half >> 2 & 31))};  // c.addi
  if (kind == 0x6001) {  // c.addi16sp, whose immediate is stored as bits 9, 4, 6, 8:7 and 5.
    return {.growth = -(sign * 512 | (half >> 2 & 0x10) | (half << 1 & 0x40) | (half << 4 & 0x180) |
                        (half << 3 & 0x20))};
  }
  return {.loses_stack_pointer = kind == 0x8002};  // c.mv and c.add
}

std::optional<Effect> effect_at(Memory& memory, std::uint64_t address) {
  const std::optional<std::uint64_t> half = memory.read_integer(address, 2);
  if (!half) return {};
  if ((*half & 3) != 3) return compressed_effect(static_cast<std::int32_t>(*half));
  const auto word = static_cast<std::int32_t>(memory.read_integer(address, 4).value_or(0));
  if ((word & 0xfffff) == 0x10113) return Effect{.size = 4, .growth = -(word >> 20)};  // addi
  if ((word & 0xff07f) == 0x13023) {                                                   // sd
    return Effect{
        .size = 4, .stored = word >> 20 & 31, .offset = (word >> 20 & ~31) | (word >> 7 & 31)};
  }
  return Effect{.size = 4, .loses_stack_pointer = (word & 0xfdf) == 0x113};  // Other arithmetic.
}

// The instruction that makes the frame in which the nearest earlier `sd ra` saves.
std::optional<std::uint64_t> prologue_before(Memory& memory, std::uint64_t address) {
  constexpr std::uint64_t longest_function = 16 << 10;
  bool has_saved = false;
  for (std::uint64_t back = 2; back < longest_function; back += 2) {
    const std::optional<Effect> effect = effect_at(memory, address - back);
    if (!effect) break;
    if (effect->stored == ra) has_saved = true;
    if (has_saved && effect->growth > 0) return address - back;
  }
  return {};
}

// A PLT stub is auipc t3; ld t3; jalr t1, t3.
std::uint64_t through_stub(Memory& memory, std::uint64_t address) {
  const auto word = [&](std::uint64_t offset) {
    return static_cast<std::int32_t>(memory.read_integer(address + offset, 4).value_or(0));
  };
  if (word(8) != 0x000e0367) return address;
  return memory.read_integer(address + (word(0) & ~0xfff) + (word(4) >> 20), 8).value_or(0);
}

}  // namespace

std::optional<FixedRule> read_riscv64_code(Memory& memory, std::uint64_t address,
                                           std::optional<std::uint64_t> entered) {
  constexpr std::uint64_t longest_entered = 4096;
  const auto start = entered ? through_stub(memory, *entered) : prologue_before(memory, address);
  if (!start || (entered && address - *start > longest_entered)) return {};

  // Forward, where instructions' bounds are certain. An epilogue on the way is another path's.
  FixedRule rule{sp, 0, FixedRule::not_saved, FixedRule::not_saved};
  std::uint64_t next = *start;
  while (next < address) {
    const std::optional<Effect> effect = effect_at(memory, next);
    if (!effect || effect->loses_stack_pointer) return {};
    const bool is_in_body = rule.return_address != FixedRule::not_saved;
    // Which path an interrupted function took is not known, once one has given its frame back.
    if (effect->growth < 0 ? entered.has_value() : effect->growth > 0 && is_in_body) return {};
    if (effect->growth > 0) rule.cfa_offset += effect->growth;
    std::int32_t& slot = effect->stored == ra ? rule.return_address : rule.frame_pointer;
    if ((effect->stored == ra || effect->stored == s0) && slot == FixedRule::not_saved) {
      slot = effect->offset - rule.cfa_offset;
    }
    next += effect->size;
  }
  return next == address ? std::optional(rule) : std::nullopt;
}

}  // namespace cairn::unwind
