// DWARF expressions. The bytes are those of DWARF 5, section 7.7.1.
#include "dwarf/expression.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace cairn::dwarf {
namespace {

using Code = std::vector<std::uint8_t>;
using Kind = Piece::Kind;

// Each byte below address 256 holds its own address.
struct CountingMemory final : Memory {
  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    for (std::uint8_t& byte : into) byte = static_cast<std::uint8_t>(address++);
    return address <= 256;
  }
};

std::vector<Piece> pieces_of(const Code& code, std::uint8_t address_size = 8) {
  CountingMemory memory;
  Registers registers;
  registers.set(7, 0x80);
  const ExpressionContext context{.memory = &memory,
                                  .registers = &registers,
                                  .address_size = address_size,
                                  .bias = 0x1000,
                                  .cfa = 0x90,
                                  .frame_base = 0xa0};
  std::vector<Piece> pieces;
  for (Expression expression(code, context); !expression.at_end();) {
    pieces.push_back(expression.next_piece());
  }
  return pieces;
}

TEST(Expression, ComputesAddresses) {
  const std::vector<std::pair<Code, std::int64_t>> cases = {
      {{0x77, 0x78}, 0x78},                             // breg7 -8
      {{0x91, 0x10}, 0xb0},                             // fbreg 16
      {{0x9c, 0x23, 0x02}, 0x92},                       // call_frame_cfa; plus_uconst 2
      {{0x03, 5, 0, 0, 0, 0, 0, 0, 0}, 0x1005},         // addr 5
      {{0x34, 0x94, 2}, 0x0504},                        // lit4; deref_size 2
      {{0x09, 0xf9, 0x32, 0x1b}, -3},                   // -7 / 2
      {{0x09, 0xf8, 0x31, 0x26}, -4},                   // -8 >> 1, signed
      {{0x09, 0xff, 0x30, 0x2d}, 1},                    // -1 < 0
      {{0x09, 0xfb, 0x19}, 5},                          // abs -5
      {{0x31, 0x33, 0x16, 0x1c}, 2},                    // 1 3 swap minus
      {{0x31, 0x32, 0x34, 0x17, 0x1c, 0x1c}, 5},        // 1 2 4 rot, leaving 4 1 2; minus minus
      {{0x35, 0x31, 0x28, 1, 0, 0x36}, 5},              // 5; a branch over lit6
      {{0x33, 0x31, 0x1c, 0x12, 0x28, 0xfa, 0xff}, 0},  // Count down from 3.
  };
  for (const auto& [code, expected] : cases) {
    const Piece piece = pieces_of(code).at(0);
    EXPECT_EQ(piece.kind, Kind::in_memory) << ::testing::PrintToString(code);
    EXPECT_EQ(piece.number, static_cast<std::uint64_t>(expected)) << ::testing::PrintToString(code);
  }
}

TEST(Expression, WrapsAtTheSizeOfAnAddress) {
  EXPECT_EQ(pieces_of({0x30, 0x31, 0x1c}, 4).at(0).number, 0xffffffff);     // 0 - 1
  EXPECT_EQ(pieces_of({0x30, 0x31, 0x1c, 0x30, 0x2d}, 4).at(0).number, 1);  // 0 - 1 < 0
}

TEST(Expression, OnePieceThatIsLostLeavesTheOthers) {
  // reg3, piece 8; piece 2; breg0 0, piece 4; lit9, stack_value, bit_piece 3 1; implicit_value "x"
  const Code code = {0x53, 0x93, 8,    0x93, 2, 0x70, 0, 0x93, 4,
                     0x39, 0x9f, 0x9d, 3,    1, 0x9e, 1, 'x'};
  const std::vector<Piece> pieces = pieces_of(code);
  ASSERT_EQ(pieces.size(), 5);
  const auto summary = [&](std::size_t index) {
    return std::tuple(pieces[index].kind, pieces[index].number, pieces[index].bit_size);
  };
  EXPECT_EQ(summary(0), std::tuple(Kind::in_register, 3U, 64U));
  EXPECT_EQ(summary(1), std::tuple(Kind::optimised_out, 0U, 16U));
  EXPECT_EQ(summary(2), std::tuple(Kind::unavailable, 0U, 32U));
  EXPECT_EQ(summary(3), std::tuple(Kind::value, 9U, 3U));
  EXPECT_EQ(as_text(pieces[4].bytes), "x");
}

TEST(Expression, SaysWhyItHasNoAnswer) {
  const std::vector<std::pair<Code, Kind>> cases = {
      {{0x0a, 0, 2, 0x06}, Kind::unreadable},           // deref 512
      {{0xa3, 1, 0x55, 0x9f}, Kind::unavailable},       // entry_value(reg5); stack_value
      {{0x31, 0x30, 0x1b}, Kind::unavailable},          // 1 / 0
      {{0x22}, Kind::damaged},                          // plus, of nothing
      {{0x0c, 1}, Kind::damaged},                       // const4u, cut short
      {{0x2f, 0xfd, 0xff}, Kind::damaged},              // A jump to itself.
      {{0x2f, 0x10, 0}, Kind::damaged},                 // A jump past the end.
      {{0x30, 0x12, 0x2f, 0xfc, 0xff}, Kind::damaged},  // dup for ever
      {{0xee, 0x30}, Kind::unsupported},
  };
  for (const auto& [code, kind] : cases) {
    const std::vector<Piece> pieces = pieces_of(code);
    ASSERT_EQ(pieces.size(), 1) << ::testing::PrintToString(code);
    EXPECT_EQ(pieces[0].kind, kind) << ::testing::PrintToString(code);
  }
}

}  // namespace
}  // namespace cairn::dwarf
