// Zydis's own form of an instruction, which only this folder sees.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <span>

#include "isa/x86.hpp"

namespace cairn::isa::x86 {

struct Decoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  std::span<const ZydisDecodedOperand> all() const {
    return {operands.data(), instruction.operand_count};
  }
  std::span<const ZydisDecodedOperand> visible() const {
    return {operands.data(), instruction.operand_count_visible};
  }
};

// False when `code` starts with no instruction.
bool decode_with_zydis(Bytes code, Mode mode, Decoded& decoded);

// Where a relative branch goes, or what an operand with no register but rip points to.
std::optional<std::uint64_t> fixed_address(const Decoded& decoded,
                                           const ZydisDecodedOperand& operand,
                                           std::uint64_t address);

}  // namespace cairn::isa::x86
