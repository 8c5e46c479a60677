// Encoding and decoding. An operand's letter names a field of the word; an immediate is scattered
// over the word so that the register fields never move ("Immediate Encoding Variants").
#include "isa/riscv.hpp"

#include <array>

#include "isa/riscv_bits.hpp"

namespace cairn::riscv {
namespace {

constexpr std::uint32_t rd_bits = 31U << 7;
constexpr std::uint32_t rs1_bits = 31U << 15;
constexpr std::uint32_t rs2_bits = 31U << 20;

constexpr std::uint32_t bits_of(char letter) {
  switch (letter) {
    case 'd':
    case 'D': return rd_bits;
    case 's':
    case 'S':
    case 'Z': return rs1_bits;
    case 't':
    case 'T':
    case '<': return rs2_bits;
    case 'R': return 31U << 27;
    case 'j':
    case 'E': return 0xfff00000;
    case 'o': return 0xfff00000 | rs1_bits;
    case 'p': return 0xfe000f80;
    case 'q': return 0xfe000f80 | rs1_bits;
    case 'u':
    case 'a': return 0xfffff000;
    case '>': return 63U << 20;
    case 'A': return 3U << 25 | rs1_bits;
    case 'F': return 0xffU << 20;
    default: return 7U << 12;  // A rounding mode.
  }
}

constexpr std::uint32_t mask_of(std::string_view operands) {
  std::uint32_t mask = ~0U;
  for (const char letter : operands) mask &= ~bits_of(letter);
  return mask;
}

constexpr Definition table[] = {{Op::illegal, "illegal", "", 0, ~0U, false, Kind::other, 0},
#define CAIRN_ROW(op, name, operands, match, width, kind, bytes) \
  {Op::op, name, operands, match, mask_of(operands), (width) == 64, Kind::kind, bytes},
                                CAIRN_RISCV_INSTRUCTIONS(CAIRN_ROW)
#undef CAIRN_ROW
};

// For each major opcode, the instructions that have it, and then `illegal`.
constexpr auto by_opcode = [] {
  std::array<std::array<Op, 64>, 32> lists = {};
  std::array<std::size_t, 32> sizes = {};
  for (const Definition& row : std::span(table).subspan(1)) {
    const std::uint32_t opcode = field(row.match, 6, 2);
    lists[opcode][sizes[opcode]++] = row.op;
  }
  return lists;
}();

constexpr Piece store_offset[] = {{31, 25, 5}, {11, 7, 0}};
constexpr Piece branch_offset[] = {{31, 31, 12}, {30, 25, 5}, {11, 8, 1}, {7, 7, 11}};
constexpr Piece jump_offset[] = {{31, 31, 20}, {30, 21, 1}, {20, 20, 11}, {19, 12, 12}};

std::int32_t immediate_in(std::uint32_t word, char letter) {
  switch (letter) {
    case 'j':
    case 'o': return sign_extend(word >> 20, 12);
    case 'q': return sign_extend(gather(word, store_offset), 12);
    case 'p': return sign_extend(gather(word, branch_offset), 13);
    case 'a': return sign_extend(gather(word, jump_offset), 21);
    case 'u': return static_cast<std::int32_t>(word & bits_of(letter));
    case '<':
    case '>':
    case 'E':
    case 'F': return static_cast<std::int32_t>((word & bits_of(letter)) >> 20);
    default: return 0;
  }
}

Instruction take_apart(std::uint32_t word, const Definition& row) {
  const auto small = [word](unsigned high, unsigned low) {
    return static_cast<std::uint8_t>(field(word, high, low));
  };
  Instruction instruction = {.op = row.op};
  for (const char letter : row.operands) {
    instruction.immediate |= immediate_in(word, letter);
    switch (letter) {
      case 'd':
      case 'D': instruction.rd = small(11, 7); break;
      case 'A': instruction.mode = small(26, 25); [[fallthrough]];
      case 's':
      case 'S':
      case 'Z':
      case 'o':
      case 'q': instruction.rs1 = small(19, 15); break;
      case 't':
      case 'T': instruction.rs2 = small(24, 20); break;
      case 'R': instruction.rs3 = small(31, 27); break;
      case 'm':
      case 'M': instruction.mode = small(14, 12); break;
    }
  }
  return instruction;
}

// May have bits outside the letter's field.
std::uint32_t placed(const Instruction& instruction, char letter) {
  const auto immediate = static_cast<std::uint32_t>(instruction.immediate);
  const std::uint32_t rs1 = std::uint32_t{instruction.rs1} << 15;
  switch (letter) {
    case 'd':
    case 'D': return std::uint32_t{instruction.rd} << 7;
    case 's':
    case 'S':
    case 'Z': return rs1;
    case 't':
    case 'T': return std::uint32_t{instruction.rs2} << 20;
    case 'R': return std::uint32_t{instruction.rs3} << 27;
    case 'o': return immediate << 20 | rs1;
    case 'q': return scatter(immediate, store_offset) | rs1;
    case 'p': return scatter(immediate, branch_offset);
    case 'a': return scatter(immediate, jump_offset);
    case 'u': return immediate;
    case 'A': return std::uint32_t{instruction.mode} << 25 | rs1;
    case 'm':
    case 'M': return std::uint32_t{instruction.mode} << 12;
    default: return immediate << 20;
  }
}

RegisterSet integer(unsigned number) { return RegisterSet{number != 0} << number; }
RegisterSet floating(unsigned number) { return RegisterSet{1} << (reg::first_float + number); }

}  // namespace

std::span<const Definition> definitions() { return table; }

const Definition& definition(Op op) { return table[static_cast<std::size_t>(op)]; }

Instruction decode(std::uint32_t word, Xlen xlen) {
  if ((word & 3) != 3) return expand_compressed(static_cast<std::uint16_t>(word), xlen);
  for (const Op op : by_opcode[field(word, 6, 2)]) {
    if (op == Op::illegal) break;
    const Definition& row = definition(op);
    if ((word & row.mask) != row.match) continue;
    const bool wide = row.rv64_only || (row.operands.ends_with('>') && field(word, 25, 25) != 0);
    if (wide && xlen == Xlen::rv32) break;
    return take_apart(word, row);
  }
  return {};
}

Instruction decode(Bytes code, Xlen xlen) {
  if (code.size() >= 4) return decode(load<std::uint32_t>(code.data()), xlen);
  if (code.size() >= 2 && (code[0] & 3) != 3) return decode(load<std::uint16_t>(code.data()), xlen);
  return {.size = 2};
}

std::uint32_t encode(const Instruction& instruction) {
  const Definition& row = definition(instruction.op);
  std::uint32_t word = row.match;
  for (const char letter : row.operands) word |= placed(instruction, letter) & bits_of(letter);
  return word;
}

RegisterSet reads(const Instruction& instruction) {
  RegisterSet set = 0;
  for (const char letter : definition(instruction.op).operands) {
    switch (letter) {
      case 's':
      case 'o':
      case 'q':
      case 'A': set |= integer(instruction.rs1); break;
      case 't': set |= integer(instruction.rs2); break;
      case 'S': set |= floating(instruction.rs1); break;
      case 'T': set |= floating(instruction.rs2); break;
      case 'R': set |= floating(instruction.rs3); break;
    }
  }
  return set;
}

RegisterSet writes(const Instruction& instruction) {
  const std::string_view operands = definition(instruction.op).operands;
  if (operands.starts_with('d')) return integer(instruction.rd);
  return operands.starts_with('D') ? floating(instruction.rd) : 0;
}

std::optional<std::uint64_t> target_of(const Instruction& instruction, std::uint64_t address) {
  if (instruction.op != Op::jal && definition(instruction.op).kind != Kind::branch) return {};
  return address + static_cast<std::uint64_t>(std::int64_t{instruction.immediate});
}

}  // namespace cairn::riscv
