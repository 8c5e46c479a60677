#include "isa/x86.hpp"

#include <algorithm>

#include "isa/x86_mnemonics.hpp"
#include "isa/x86_zydis.hpp"

namespace cairn::isa::x86 {
namespace {

using Kind = Operand::Kind;

constexpr auto whole_registers = [] {
  std::array<Register, ZYDIS_REGISTER_MAX_VALUE + 1> table{};
  table.fill(Register::other);
  const auto run = [&](int first, int count, Register start) {
    for (int index = 0; index < count; ++index) {
      table[first + index] = static_cast<Register>(static_cast<int>(start) + index);
    }
  };
  run(ZYDIS_REGISTER_AL, 4, Register::rax);
  run(ZYDIS_REGISTER_AH, 4, Register::rax);
  run(ZYDIS_REGISTER_SPL, 12, Register::rsp);
  for (const int first : {ZYDIS_REGISTER_AX, ZYDIS_REGISTER_EAX, ZYDIS_REGISTER_RAX}) {
    run(first, 16, Register::rax);
  }
  for (const int first : {ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_YMM0, ZYDIS_REGISTER_ZMM0}) {
    run(first, 32, Register::xmm0);
  }
  std::fill_n(&table[ZYDIS_REGISTER_ST0], 8, Register::x87);
  std::fill_n(&table[ZYDIS_REGISTER_FLAGS], 3, Register::flags);
  std::fill_n(&table[ZYDIS_REGISTER_IP], 3, Register::none);
  table[ZYDIS_REGISTER_NONE] = Register::none;
  return table;
}();

Segment segment_of(ZydisRegister segment) {
  if (segment == ZYDIS_REGISTER_FS) return Segment::fs;
  return segment == ZYDIS_REGISTER_GS ? Segment::gs : Segment::flat;
}

Operand convert(const Decoded& decoded, const ZydisDecodedOperand& source, std::uint64_t address) {
  Operand operand{.size = static_cast<std::uint16_t>(source.size / 8),
                  .is_read = (source.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
                  .is_written = (source.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0};
  if (source.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    operand.kind = Kind::in_register;
    operand.base = whole_registers[source.reg.value];
    operand.is_high_byte =
        source.reg.value >= ZYDIS_REGISTER_AH && source.reg.value <= ZYDIS_REGISTER_BH;
    return operand;
  }
  if (source.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    operand.kind = Kind::memory;
    operand.value = source.mem.disp.value;
    operand.base = whole_registers[source.mem.base];
    operand.index = whole_registers[source.mem.index];
    operand.scale = source.mem.scale;
    operand.segment = segment_of(source.mem.segment);
    operand.is_relative = source.mem.base != ZYDIS_REGISTER_NONE && operand.base == Register::none;
  } else if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    operand.kind = source.imm.is_relative != 0 ? Kind::target : Kind::immediate;
    operand.value = source.imm.value.s;
  }
  if (const auto fixed = fixed_address(decoded, source, address)) {
    operand.value = static_cast<std::int64_t>(*fixed);
  }
  return operand;
}

void note_registers(const Operand& operand, ZydisOperandActions actions, Instruction& instruction) {
  if (operand.kind == Kind::memory) instruction.reads |= set_of(operand.base, operand.index);
  if (operand.kind != Kind::in_register) return;
  if (operand.is_read) instruction.reads |= set_of(operand.base);
  if (!operand.is_written) return;
  instruction.writes |= set_of(operand.base);
  const bool is_partial = is_general(operand.base) && operand.size < 4;
  if (is_partial || (actions & ZYDIS_OPERAND_ACTION_CONDWRITE) != 0) {
    instruction.merges |= set_of(operand.base);
  }
}

// Compilers write a register with `xor eax, eax` or `or eax, -1`, and convert a number with an
// instruction that keeps the unused half of its destination. None of them cares what was there.
void forget_idle_reads(const Mnemonic& mnemonic, std::span<Operand> shown, Instruction& result) {
  const std::size_t count = shown.size();
  if (count < 2 || shown[count - 2].kind != Kind::in_register) return;
  Operand& first = shown[count - 2];
  Operand& second = shown[count - 1];
  const bool is_same = second.is(first.base) && second.is_high_byte == first.is_high_byte;
  const bool is_absorbed = second.kind == Kind::immediate &&
                           ((result.operation == Operation::bitwise_or && second.value == -1) ||
                            (result.operation == Operation::bitwise_and && second.value == 0));
  if ((mnemonic.cancels_itself && is_same) || is_absorbed) {
    first.is_read = second.is_read = false;
    result.reads &= ~set_of(first.base);
  } else if (mnemonic.keeps_rest && is_vector(first.base) && !is_same) {
    first.is_read = false;
    result.reads &= ~set_of(first.base);
  }
}

// Zydis gives a push's slot as [rsp], though it lies below; and `pop [rsp+8]` moves rsp first.
void place_stack_operands(std::size_t shown, Instruction& instruction) {
  for (std::size_t index = shown; index < instruction.operands.size(); ++index) {
    Operand& slot = instruction.operands[index];
    if (slot.kind != Kind::memory || slot.base != Register::rsp) continue;
    instruction.stack_bytes = static_cast<std::uint8_t>(slot.size);
    if (slot.is_written) slot.value = -slot.size;
  }
  Operand& first = instruction.operands[0];
  if (instruction.operation == Operation::pop && shown > 0 && first.kind == Kind::memory &&
      first.base == Register::rsp) {
    first.value += instruction.stack_bytes;
  }
}

Operation operation_of(const Decoded& decoded, const Mnemonic& mnemonic) {
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
      return instruction.operand_count_visible > 0 ? Operation::branch : Operation::other;
    case ZYDIS_CATEGORY_CMOV: return Operation::conditional_move;
    case ZYDIS_CATEGORY_STRINGOP: return Operation::other;  // Shares the name movsd.
    default: break;
  }
  if (instruction.mnemonic != ZYDIS_MNEMONIC_INT) return mnemonic.operation;
  constexpr std::uint64_t fail_fast = 0x29;
  const std::uint64_t vector = decoded.operands[0].imm.value.u;
  return vector == fail_fast || vector == 3 ? Operation::trap : Operation::system_call;
}

bool is_unusual(const ZydisDecodedInstruction& instruction) {
  constexpr auto odd =
      ZYDIS_ATTRIB_IS_PRIVILEGED | ZYDIS_ATTRIB_HAS_SEGMENT_ES | ZYDIS_ATTRIB_HAS_SEGMENT_SS;
  const ZydisInstructionCategory category = instruction.meta.category;
  const bool is_zeros = instruction.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
                        instruction.opcode == 0 && instruction.raw.modrm.mod == 0 &&
                        instruction.raw.modrm.reg == 0 && instruction.raw.modrm.rm == 0;
  return mnemonic_row(instruction.mnemonic).is_obsolete || is_zeros ||
         (instruction.attributes & odd) != 0 || instruction.address_width == 16 ||
         instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || category == ZYDIS_CATEGORY_IO ||
         category == ZYDIS_CATEGORY_IOSTRINGOP || category == ZYDIS_CATEGORY_DECIMAL;
}

}  // namespace

std::string_view name_of(Register which, Mode mode) {
  const int number = static_cast<int>(which);
  if (is_general(which)) {
    const int first = mode == Mode::bits64 ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX;
    return ZydisRegisterGetString(static_cast<ZydisRegister>(first + number));
  }
  if (!is_vector(which)) return {};
  return ZydisRegisterGetString(
      static_cast<ZydisRegister>(ZYDIS_REGISTER_XMM0 + number - static_cast<int>(Register::xmm0)));
}

bool decode_with_zydis(Bytes code, Mode mode, Decoded& decoded) {
  const auto make = [](ZydisMachineMode machine, ZydisStackWidth width) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, machine, width);
    return decoder;
  };
  static const std::array decoders = {make(ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32),
                                      make(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)};
  const ZydisDecoder* decoder = &decoders[static_cast<std::size_t>(mode)];
  // In two steps, as the one that does both also clears the unused operands, which is slow.
  ZydisDecoderContext context;
  return !code.empty() &&
         ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, &context, code.data(), code.size(),
                                                    &decoded.instruction)) &&
         (decoded.instruction.operand_count == 0 ||
          ZYAN_SUCCESS(ZydisDecoderDecodeOperands(decoder, &context, &decoded.instruction,
                                                  decoded.operands.data(),
                                                  decoded.instruction.operand_count)));
}

std::optional<std::uint64_t> fixed_address(const Decoded& decoded,
                                           const ZydisDecodedOperand& operand,
                                           std::uint64_t address) {
  const bool is_fixed =
      operand.type == ZYDIS_OPERAND_TYPE_MEMORY
          ? whole_registers[operand.mem.base] == Register::none &&
                operand.mem.index == ZYDIS_REGISTER_NONE
          : operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0;
  ZyanU64 result = 0;
  if (!is_fixed ||
      !ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded.instruction, &operand, address, &result))) {
    return {};
  }
  return decoded.instruction.stack_width == 32 ? static_cast<std::uint32_t>(result) : result;
}

std::optional<Instruction> decode(Bytes code, std::uint64_t address, Mode mode) {
  Decoded decoded;
  if (!decode_with_zydis(code, mode, decoded)) return {};
  const ZydisDecodedInstruction& source = decoded.instruction;
  const Mnemonic& mnemonic = mnemonic_row(source.mnemonic);
  constexpr auto repeated = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
  Instruction result{.address = address,
                     .size = source.length,
                     .operation = operation_of(decoded, mnemonic),
                     .address_size = static_cast<std::uint8_t>(source.address_width / 8),
                     .x87_pushes = mnemonic.x87_pushes,
                     .repeats = (source.attributes & repeated) != 0,
                     .is_unusual = is_unusual(source)};
  if (result.operation == Operation::nothing) return result;

  std::size_t count = 0;
  std::size_t shown = 0;
  for (const ZydisDecodedOperand& each : decoded.all()) {
    // AVX-512's mask is an operand to Zydis, even k0, which means that there is none.
    if (each.encoding == ZYDIS_OPERAND_ENCODING_MASK) continue;
    const Operand operand = convert(decoded, each, address);
    note_registers(operand, each.actions, result);
    const bool is_shown = each.id < source.operand_count_visible;
    if (count == result.operands.size() || (!is_shown && operand.kind != Kind::memory)) continue;
    result.operands[count++] = operand;
    if (is_shown) shown = count;
  }
  forget_idle_reads(mnemonic, std::span(result.operands).first(shown), result);
  place_stack_operands(shown, result);
  result.reads &= ~set_of(Register::none);
  result.writes &= ~set_of(Register::none);
  result.merges &= result.writes;
  return result;
}

std::optional<std::uint64_t> address_of(const Instruction& instruction, const Operand& operand,
                                        const RegisterValues& values) {
  if (operand.kind != Kind::memory || is_vector(operand.index)) return {};
  const auto value_of = [&](Register which) {
    return is_general(which) ? values.general[static_cast<std::size_t>(which)] : 0;
  };
  std::uint64_t offset = value_of(operand.base) + value_of(operand.index) * operand.scale +
                         static_cast<std::uint64_t>(operand.value);
  // The prefix does not narrow the stack's own accesses: linkers pad calls with it.
  const bool is_stack_slot = instruction.stack_bytes == 8 && operand.base == Register::rsp;
  if (instruction.address_size == 4 && !is_stack_slot) offset &= UINT32_MAX;
  if (operand.segment == Segment::flat) return offset;
  return offset + (operand.segment == Segment::fs ? values.fs_base : values.gs_base);
}

}  // namespace cairn::isa::x86
