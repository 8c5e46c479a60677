#include "isa/x86_outline.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <optional>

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

std::optional<ZydisDecodedInstruction> decode_minimal(Bytes code) {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&made, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return made;
  }();
  ZydisDecodedInstruction instruction;
  const ZyanStatus status =
      ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &instruction);
  return ZYAN_SUCCESS(status) ? std::optional(instruction) : std::nullopt;
}

// The bytes that decide its shape. 3DNow! has its opcode last.
std::size_t size_of_beginning(const ZydisDecodedInstruction& instruction) {
  const auto& raw = instruction.raw;
  if (instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW) return instruction.length;
  if (raw.disp.size != 0) return raw.disp.offset;
  return raw.imm[0].size != 0 ? raw.imm[0].offset : instruction.length;
}

}  // namespace

Outliner::Shape Outliner::learn(Bytes code) {
  const std::optional<ZydisDecodedInstruction> instruction = decode_minimal(code);
  if (!instruction) return {};
  const auto& raw = instruction->raw;
  Shape shape{.outline = {.size = instruction->length, .kind = kind_of(*instruction)}};
  Outline& found = shape.outline;
  const auto aim = [&](const auto& field, Outline::Mention mention, bool is_relative) {
    shape.value_at = field.offset;
    shape.value_size = field.size / 8;
    shape.is_relative = is_relative;
    found.mention = mention;
  };
  using enum Outline::Mention;
  if (raw.imm[0].is_relative != 0) {
    aim(raw.imm[0], nothing, true);
    found.condition = instruction->opcode % 16;
  } else if (found.kind != Kind::padding && raw.disp.size == 32 && raw.modrm.mod == 0) {
    aim(raw.disp, instruction->mnemonic == ZYDIS_MNEMONIC_LEA ? address : memory,
        raw.modrm.rm == 5);
    if (shape.is_relative) found.relative_at = raw.disp.offset;
    if (shape.is_relative && instruction->address_width != 64) found.kind = Kind::unmovable;
  } else if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV && raw.imm[0].size >= 32) {
    aim(raw.imm[0], address, false);
  }

  const Bytes beginning = code.first(size_of_beginning(*instruction));
  if (std::max(nodes_.size() + beginning.size(), shapes_.size()) >= INT16_MAX) return shape;
  std::size_t node = 0;
  for (const std::uint8_t byte : beginning.first(beginning.size() - 1)) {
    if (nodes_[node][byte] == 0) {
      nodes_[node][byte] = static_cast<std::int16_t>(nodes_.size());
      nodes_.emplace_back();
    }
    node = nodes_[node][byte];
  }
  nodes_[node][beginning.back()] = static_cast<std::int16_t>(~shapes_.size());
  return shapes_.emplace_back(shape);
}

inline Outliner::Shape Outliner::shape_of(Bytes code) {
  std::int16_t link = 0;
  for (const std::uint8_t byte : code) {
    link = nodes_[link][byte];
    if (link < 0) return shapes_[~link].outline.size <= code.size() ? shapes_[~link] : Shape{};
    if (link == 0) break;
  }
  return learn(code);
}

Outline Outliner::operator()(Bytes code, std::uint64_t address) {
  const Shape shape = shape_of(code);
  Outline found = shape.outline;
  if (shape.value_size == 0) return found;
  const std::uint8_t* field = &code[shape.value_at];
  switch (shape.value_size) {
    case 1: found.target = load<std::int8_t>(field); break;
    case 2: found.target = load<std::int16_t>(field); break;
    case 4: found.target = load<std::int32_t>(field); break;
    default: found.target = load<std::uint64_t>(field); break;
  }
  if (shape.is_relative) found.target += address + found.size;
  return found;
}

}  // namespace cairn::isa::x86
