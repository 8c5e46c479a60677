// IEEE 754 arithmetic as RISC-V has it: five rounding modes, sticky flags, one canonical NaN,
// tininess judged after rounding, and conversions that saturate. The host has neither the fifth
// mode nor those NaNs, so results are worked out in integers. Operands and results are raw bits.
#pragma once

#include <cstdint>

namespace cairn::riscv::floats {

enum class Rounding : std::uint8_t { nearest_even, to_zero, down, up, nearest_away };

// The bits of `fflags`.
enum Flag : std::uint8_t {
  inexact = 1,
  underflow = 2,
  overflow = 4,
  divide_by_zero = 8,
  invalid = 16,
};

struct Format {
  int exponent_bits;
  int fraction_bits;

  constexpr std::uint64_t sign() const { return 1ULL << (exponent_bits + fraction_bits); }
  constexpr std::uint64_t smallest_normal() const { return 1ULL << fraction_bits; }
  constexpr std::uint64_t infinity() const { return sign() - smallest_normal(); }
  constexpr std::uint64_t nan() const { return infinity() | smallest_normal() >> 1; }
  constexpr std::uint64_t magnitude(std::uint64_t bits) const { return bits & (sign() - 1); }
  constexpr bool is_nan(std::uint64_t bits) const { return magnitude(bits) > infinity(); }
};

inline constexpr Format binary32{8, 23};
inline constexpr Format binary64{11, 52};

// A single lies in a 64-bit register under 32 ones. Anything else there reads as NaN.
inline constexpr std::uint64_t box = 0xffffffff00000000;
constexpr std::uint64_t unbox(std::uint64_t contents) {
  return contents >= box ? contents - box : binary32.nan();
}

struct IntegerType {
  int bits;
  bool is_signed;
};

// One operation's surroundings. `flags` collects what it raises.
struct Unit {
  Format format;
  Rounding rounding;
  std::uint8_t& flags;

  std::uint64_t add(std::uint64_t left, std::uint64_t right) const;
  std::uint64_t multiply(std::uint64_t left, std::uint64_t right) const;
  std::uint64_t multiply_add(std::uint64_t left, std::uint64_t right, std::uint64_t addend) const;
  std::uint64_t divide(std::uint64_t dividend, std::uint64_t divisor) const;
  std::uint64_t square_root(std::uint64_t operand) const;

  // A NaN loses to a number, and -0 is below +0.
  std::uint64_t extreme(std::uint64_t left, std::uint64_t right, bool greatest) const;

  bool equal(std::uint64_t left, std::uint64_t right) const;
  bool less(std::uint64_t left, std::uint64_t right, bool or_equal) const;

  // The one bit that `fclass` sets.
  std::uint64_t classify(std::uint64_t operand) const;

  std::uint64_t from_float(std::uint64_t operand, Format source) const;
  std::uint64_t from_integer(std::uint64_t operand, IntegerType type) const;

  // A 32-bit result is sign-extended, even an unsigned one.
  std::uint64_t to_integer(std::uint64_t operand, IntegerType type) const;
};

}  // namespace cairn::riscv::floats
