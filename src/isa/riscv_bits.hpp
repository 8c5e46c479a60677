// What the decoders of both instruction sizes share.
#pragma once

#include <cstdint>
#include <span>

#include "isa/riscv.hpp"

namespace cairn::riscv {

constexpr std::uint32_t field(std::uint32_t word, unsigned high, unsigned low) {
  return word >> low & ((2U << (high - low)) - 1);
}

constexpr std::int32_t sign_extend(std::uint32_t value, unsigned bits) {
  return static_cast<std::int32_t>(value << (32 - bits)) >> (32 - bits);
}

// Bits `high` to `low` of a word are those of an immediate from bit `place` up.
struct Piece {
  std::uint8_t high;
  std::uint8_t low;
  std::uint8_t place;
};

constexpr std::uint32_t gather(std::uint32_t word, std::span<const Piece> pieces) {
  std::uint32_t value = 0;
  for (const Piece piece : pieces) value |= field(word, piece.high, piece.low) << piece.place;
  return value;
}

constexpr std::uint32_t scatter(std::uint32_t value, std::span<const Piece> pieces) {
  std::uint32_t word = 0;
  for (const Piece piece : pieces) {
    word |= field(value >> piece.place, piece.high - piece.low, 0) << piece.low;
  }
  return word;
}

Instruction expand_compressed(std::uint16_t half, Xlen xlen);

}  // namespace cairn::riscv
