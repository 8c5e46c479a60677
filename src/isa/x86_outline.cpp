#include "isa/x86_outline.hpp"

#include <Zydis/Zydis.h>

namespace cairn::isa::x86 {
namespace {

using Kind = Outline::Kind;

Kind transfer_kind(const ZydisDecodedInstruction& instruction, Kind direct, Kind indirect) {
  if (instruction.opcode != 0xff) return direct;
  const bool is_far = instruction.raw.modrm.reg % 2 != 0;
  return is_far || instruction.address_width != 64 ? Kind::unmovable : indirect;
}

Kind kind_of(const ZydisDecodedInstruction& instruction) {
  if ((instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) != 0) return Kind::unmovable;
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3: return Kind::padding;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT: return Kind::stop;
    case ZYDIS_MNEMONIC_RET:
      return instruction.opcode <= 0xc3 ? Kind::return_to_caller : Kind::unmovable;
    case ZYDIS_MNEMONIC_CALL: return transfer_kind(instruction, Kind::call, Kind::indirect_call);
    case ZYDIS_MNEMONIC_JMP: return transfer_kind(instruction, Kind::jump, Kind::indirect_jump);
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JECXZ:
    case ZYDIS_MNEMONIC_JRCXZ: return Kind::counted_branch;
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_WRGSBASE: return Kind::unmovable;
    default: return instruction.raw.imm[0].is_relative != 0 ? Kind::branch : Kind::plain;
  }
}

void find_mention(const ZydisDecodedInstruction& instruction, std::uint64_t end, Outline& found) {
  using enum Outline::Mention;
  const auto& raw = instruction.raw;
  const bool has_no_base = raw.disp.size == 32 && raw.modrm.mod == 0;
  if (has_no_base) {
    found.mention = instruction.mnemonic == ZYDIS_MNEMONIC_LEA ? address : memory;
    found.target = raw.disp.value;
    if (raw.modrm.rm != 5) return;
    found.relative_at = raw.disp.offset;
    found.target += end;
    if (instruction.address_width != 64) found.kind = Kind::unmovable;
  } else if (instruction.mnemonic == ZYDIS_MNEMONIC_MOV && raw.imm[0].size >= 32) {
    found.mention = address;
    found.target = raw.imm[0].value.u;
  }
}

}  // namespace

Outline outline(Bytes code, std::uint64_t address) {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&made, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return made;
  }();
  ZydisDecodedInstruction instruction;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(),
                                                  &instruction))) {
    return {};
  }
  Outline found{.size = instruction.length, .kind = kind_of(instruction)};
  const std::uint64_t end = address + instruction.length;
  if (instruction.raw.imm[0].is_relative != 0) {
    found.target = end + instruction.raw.imm[0].value.s;
    found.condition = instruction.opcode % 16;
  } else if (found.kind != Kind::padding) {
    find_mention(instruction, end, found);
  }
  return found;
}

}  // namespace cairn::isa::x86
