// An instruction as text. Zydis splits it into tokens, and those that hold an address or a small
// number are respelled as a compiler's assembly would have them.
#include <algorithm>

#include "isa/x86_zydis.hpp"

namespace cairn::isa::x86 {
namespace {

// -16 reads better than 0xfffffff0, but 0xdeadbeef better than its negative.
bool has_small_negative(const Decoded& decoded) {
  return std::ranges::any_of(decoded.visible(), [](const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.value.s < 0 &&
           operand.imm.value.s >= -0x10000;
  });
}

void configure(ZydisFormatter& formatter, const Decoded& decoded, Syntax syntax) {
  const bool is_intel = syntax == Syntax::intel;
  ZydisFormatterInit(&formatter,
                     is_intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
  const auto set = [&](ZydisFormatterProperty property, ZyanUPointer value) {
    ZydisFormatterSetProperty(&formatter, property, value);
  };
  set(ZYDIS_FORMATTER_PROP_FORCE_SIZE, is_intel ? 1 : 0);
  set(ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, 1);
  set(ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, 0);
  set(ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
  set(ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
  set(ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
  set(ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS,
      has_small_negative(decoded) ? ZYDIS_SIGNEDNESS_AUTO : ZYDIS_SIGNEDNESS_UNSIGNED);
}

void append_number(std::string& text, std::string_view number) {
  const std::size_t prefix = number.find("0x");
  if (prefix != std::string_view::npos && prefix + 3 == number.size() && number.back() <= '9') {
    text.append(number.substr(0, prefix)).push_back(number.back());
  } else {
    text += number;
  }
}

// Zydis's AT&T style keeps Intel's mnemonics, which no course or compiler that uses it writes.
std::string att_mnemonic(const Decoded& decoded, std::string_view zydis_text) {
  const auto suffix = [&](std::size_t operand) {
    return "bwlq"[std::countr_zero(decoded.operands[operand].size / 8U) % 4];
  };
  switch (decoded.instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOVZX: return std::string("movz") + suffix(1) + suffix(0);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD: return std::string("movs") + suffix(1) + suffix(0);
    case ZYDIS_MNEMONIC_CBW: return "cbtw";
    case ZYDIS_MNEMONIC_CWDE: return "cwtl";
    case ZYDIS_MNEMONIC_CDQE: return "cltq";
    case ZYDIS_MNEMONIC_CWD: return "cwtd";
    case ZYDIS_MNEMONIC_CDQ: return "cltd";
    case ZYDIS_MNEMONIC_CQO: return "cqto";
    default: return std::string(zydis_text);
  }
}

// Of the two names for each condition, Zydis picks jz and jnle; compilers and books, je and jg.
std::string with_usual_condition(std::string mnemonic) {
  constexpr auto conditions = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"z", "e"}, {"nz", "ne"}, {"nb", "ae"}, {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"}});
  for (const std::string_view stem : {"j", "set", "cmov"}) {
    if (!mnemonic.starts_with(stem)) continue;
    for (const auto& [zydis, usual] : conditions) {
      if (mnemonic.substr(stem.size()) == zydis) return std::string(stem).append(usual);
    }
  }
  return mnemonic;
}

bool is_indirect_transfer(const Decoded& decoded) {
  const ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
  return (mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_JMP) &&
         (decoded.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER ||
          decoded.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY);
}

std::string name_in(const Decoded& decoded, std::uint64_t address, const Namer& namer) {
  for (const ZydisDecodedOperand& operand : decoded.visible()) {
    const bool is_thread_local =
        operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
        (operand.mem.segment == ZYDIS_REGISTER_FS || operand.mem.segment == ZYDIS_REGISTER_GS);
    const std::optional<std::uint64_t> fixed = fixed_address(decoded, operand, address);
    if (fixed && namer && !is_thread_local) return namer(*fixed);
  }
  return {};
}

}  // namespace

std::string text_of(Bytes code, std::uint64_t address, Mode mode, Syntax syntax,
                    const Namer& namer) {
  Decoded decoded;
  if (!decode_with_zydis(code, mode, decoded)) return "(bad)";
  ZydisFormatter formatter;
  configure(formatter, decoded, syntax);
  std::array<char, 512> buffer;
  ZydisFormatterTokenConst* token = nullptr;
  if (!ZYAN_SUCCESS(ZydisFormatterTokenizeInstruction(
          &formatter, &decoded.instruction, decoded.operands.data(),
          decoded.instruction.operand_count_visible, buffer.data(), buffer.size(), address, &token,
          nullptr))) {
    return "(bad)";
  }

  const std::string name = name_in(decoded, address, namer);
  const bool is_att = syntax == Syntax::att;
  std::string text;
  std::size_t mnemonic_end = 0;
  do {
    ZydisTokenType type = 0;
    ZyanConstCharPointer value = nullptr;
    ZydisFormatterTokenGetValue(token, &type, &value);
    const bool is_address = type == ZYDIS_TOKEN_ADDRESS_ABS || type == ZYDIS_TOKEN_DISPLACEMENT;
    if (type == ZYDIS_TOKEN_MNEMONIC) {
      text += with_usual_condition(is_att ? att_mnemonic(decoded, value) : value);
      mnemonic_end = text.size();
    } else if (is_address && !name.empty()) {
      if (text.ends_with('-')) text.back() = '+';  // rip-0x20 becomes rip+name.
      text += name;
    } else if (is_address || type == ZYDIS_TOKEN_IMMEDIATE) {
      append_number(text, value);
    } else {
      text += value;
    }
  } while (ZYAN_SUCCESS(ZydisFormatterTokenNext(&token)));

  if (is_att && is_indirect_transfer(decoded) && text[mnemonic_end + 1] != '*') {
    text.insert(mnemonic_end + 1, 1, '*');
  }
  return text;
}

}  // namespace cairn::isa::x86
