// The C extension ("RVC Instruction Set Listings"). The low two bits choose a quadrant and the top
// three a row in it. A 3-bit register field names x8 to x15, and RV64 reuses the rows that RV32
// gives to single floats and to c.jal.
#include "isa/riscv_bits.hpp"

namespace cairn::riscv {
namespace {

constexpr Piece six_bits[] = {{12, 12, 5}, {6, 2, 0}};
constexpr Piece stack_address[] = {{12, 11, 4}, {10, 7, 6}, {6, 6, 2}, {5, 5, 3}};
constexpr Piece stack_change[] = {{12, 12, 9}, {6, 6, 4}, {5, 5, 6}, {4, 3, 7}, {2, 2, 5}};
constexpr Piece word_offset[] = {{12, 10, 3}, {6, 6, 2}, {5, 5, 6}};
constexpr Piece double_offset[] = {{12, 10, 3}, {6, 5, 6}};
constexpr Piece word_pop[] = {{12, 12, 5}, {6, 4, 2}, {3, 2, 6}};
constexpr Piece double_pop[] = {{12, 12, 5}, {6, 5, 3}, {4, 2, 6}};
constexpr Piece word_push[] = {{12, 9, 2}, {8, 7, 6}};
constexpr Piece double_push[] = {{12, 10, 3}, {9, 7, 6}};
constexpr Piece branch[] = {{12, 12, 8}, {11, 10, 3}, {6, 5, 6}, {4, 3, 1}, {2, 2, 5}};
constexpr Piece jump[] = {{12, 12, 11}, {11, 11, 4}, {10, 9, 8}, {8, 8, 10},
                          {7, 7, 6},    {6, 6, 7},   {5, 3, 1},  {2, 2, 5}};

constexpr Instruction reserved = {.size = 2};

Instruction make(Op op, std::uint32_t rd, std::uint32_t rs1, std::uint32_t rs2,
                 std::int64_t immediate = 0) {
  return {.op = op,
          .size = 2,
          .rd = static_cast<std::uint8_t>(rd),
          .rs1 = static_cast<std::uint8_t>(rs1),
          .rs2 = static_cast<std::uint8_t>(rs2),
          .immediate = static_cast<std::int32_t>(immediate)};
}

// Quadrants 0 and 2 put the same loads and stores in the same rows.
const Definition& access_in(std::uint32_t row, bool rv64) {
  constexpr Op narrow[] = {Op::illegal, Op::fld, Op::lw, Op::flw,
                           Op::illegal, Op::fsd, Op::sw, Op::fsw};
  if (rv64 && row % 4 == 3) return definition(row == 3 ? Op::ld : Op::sd);
  return definition(narrow[row]);
}

Instruction quadrant_0(std::uint32_t half, bool rv64) {
  const std::uint32_t row = field(half, 15, 13);
  const std::uint32_t value = 8 + field(half, 4, 2);
  const std::uint32_t base = 8 + field(half, 9, 7);
  if (row == 0) {
    const std::uint32_t offset = gather(half, stack_address);
    return offset == 0 ? reserved : make(Op::addi, value, reg::sp, 0, offset);
  }
  if (row == 4) return reserved;
  const Definition& access = access_in(row, rv64);
  const std::uint32_t offset =
      access.access_size == 4 ? gather(half, word_offset) : gather(half, double_offset);
  return row < 4 ? make(access.op, value, base, 0, offset)
                 : make(access.op, 0, base, value, offset);
}

Instruction shift(Op op, std::uint32_t rd, std::uint32_t half, bool rv64) {
  const std::uint32_t amount = gather(half, six_bits);
  return amount >= 32 && !rv64 ? reserved : make(op, rd, rd, 0, amount);
}

Instruction arithmetic(std::uint32_t half, bool rv64) {
  const std::uint32_t rd = 8 + field(half, 9, 7);
  switch (field(half, 11, 10)) {
    case 0: return shift(Op::srli, rd, half, rv64);
    case 1: return shift(Op::srai, rd, half, rv64);
    case 2: return make(Op::andi, rd, rd, 0, sign_extend(gather(half, six_bits), 6));
  }
  constexpr Op ops[] = {Op::sub, Op::xor_, Op::or_, Op::and_, Op::subw, Op::addw};
  const std::uint32_t which = field(half, 12, 12) << 2 | field(half, 6, 5);
  return which >= (rv64 ? 6 : 4) ? reserved : make(ops[which], rd, rd, 8 + field(half, 4, 2));
}

Instruction quadrant_1(std::uint32_t half, bool rv64) {
  const std::uint32_t rd = field(half, 11, 7);
  const std::int32_t small = sign_extend(gather(half, six_bits), 6);
  const std::uint32_t row = field(half, 15, 13);
  switch (row) {
    case 0: return make(Op::addi, rd, rd, 0, small);
    case 1:
      if (!rv64) return make(Op::jal, reg::ra, 0, 0, sign_extend(gather(half, jump), 12));
      return rd == 0 ? reserved : make(Op::addiw, rd, rd, 0, small);
    case 2: return make(Op::addi, rd, 0, 0, small);
    case 3:
      if (small == 0) return reserved;
      if (rd != reg::sp) return make(Op::lui, rd, 0, 0, small * 4096);
      return make(Op::addi, rd, rd, 0, sign_extend(gather(half, stack_change), 10));
    case 4: return arithmetic(half, rv64);
    case 5: return make(Op::jal, 0, 0, 0, sign_extend(gather(half, jump), 12));
    default:
      return make(row == 6 ? Op::beq : Op::bne, 0, 8 + field(half, 9, 7), 0,
                  sign_extend(gather(half, branch), 9));
  }
}

Instruction jump_or_add(std::uint32_t half) {
  const std::uint32_t first = field(half, 11, 7);
  const std::uint32_t second = field(half, 6, 2);
  const bool variant = field(half, 12, 12) != 0;
  if (second != 0) return make(Op::add, first, variant ? first : 0, second);
  if (first != 0) return make(Op::jalr, variant ? reg::ra : reg::zero, first, 0);
  return variant ? make(Op::ebreak, 0, 0, 0) : reserved;
}

Instruction quadrant_2(std::uint32_t half, bool rv64) {
  const std::uint32_t row = field(half, 15, 13);
  const std::uint32_t rd = field(half, 11, 7);
  if (row == 0) return shift(Op::slli, rd, half, rv64);
  if (row == 4) return jump_or_add(half);
  const Definition& access = access_in(row, rv64);
  const bool word = access.access_size == 4;
  if (row > 4) {
    return make(access.op, 0, reg::sp, field(half, 6, 2),
                word ? gather(half, word_push) : gather(half, double_push));
  }
  if (rd == 0 && access.operands.starts_with('d')) return reserved;
  return make(access.op, rd, reg::sp, 0, word ? gather(half, word_pop) : gather(half, double_pop));
}

}  // namespace

Instruction expand_compressed(std::uint16_t half, Xlen xlen) {
  const bool rv64 = xlen == Xlen::rv64;
  switch (half & 3) {
    case 0: return quadrant_0(half, rv64);
    case 1: return quadrant_1(half, rv64);
    default: return quadrant_2(half, rv64);
  }
}

}  // namespace cairn::riscv
