// Every operation unpacks its operands to significand × 2^exponent, finds the result exactly, and
// rounds once. Where the exact result is too long, its lowest bit stands for all that was cut off,
// which rounds the same way so long as two more bits lie between it and those that are kept.
#include "riscv/floats.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace cairn::riscv::floats {
namespace {

__extension__ using Wide = unsigned __int128;

enum class Class : std::uint8_t { zero, finite, infinite, nan };

struct Number {
  Class kind = Class::finite;
  bool negative = false;
  int exponent = 0;
  Wide significand = 0;
};

int width_of(Wide value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high)
                   : 64 - std::countl_zero(static_cast<std::uint64_t>(value));
}

// The weight of a subnormal's last bit.
int lowest_exponent(Format format) {
  return 2 - (1 << (format.exponent_bits - 1)) - format.fraction_bits;
}

bool is_signalling(std::uint64_t bits, Format format) {
  return format.is_nan(bits) && (bits & format.smallest_normal() >> 1) == 0;
}

Number unpack(std::uint64_t bits, Format format, std::uint8_t& flags) {
  const bool negative = (bits & format.sign()) != 0;
  const std::uint64_t magnitude = format.magnitude(bits);
  if (magnitude >= format.infinity()) {
    if (is_signalling(bits, format)) flags |= invalid;
    return {format.is_nan(bits) ? Class::nan : Class::infinite, negative};
  }
  // A normal number's hidden bit takes the place of one step of its exponent.
  const int steps = std::max(static_cast<int>(magnitude >> format.fraction_bits) - 1, 0);
  return {magnitude == 0 ? Class::zero : Class::finite, negative, lowest_exponent(format) + steps,
          magnitude - (static_cast<std::uint64_t>(steps) << format.fraction_bits)};
}

Number widened(Number number, int width) {
  const int shift = width - width_of(number.significand);
  number.significand <<= shift;
  number.exponent -= shift;
  return number;
}

Wide shift_keeping_trace(Wide value, int count) {
  if (count >= 128) return value != 0;
  return value >> count | Wide{value >> count << count != value};
}

struct Rounded {
  Wide value;
  bool is_exact;
};

// The significand without its `count` lowest bits.
Rounded round_off(const Number& number, int count, Rounding rounding) {
  if (count <= 0) return {number.significand << -count, true};
  const Wide guarded =
      count == 1 ? number.significand << 1 : shift_keeping_trace(number.significand, count - 2);
  const Wide kept = guarded >> 2;
  const unsigned quarters = guarded & 3;
  bool away = false;
  switch (rounding) {
    case Rounding::nearest_even: away = quarters + (kept & 1) > 2; break;
    case Rounding::to_zero: break;
    case Rounding::down: away = quarters != 0 && number.negative; break;
    case Rounding::up: away = quarters != 0 && !number.negative; break;
    case Rounding::nearest_away: away = quarters >= 2; break;
  }
  return {kept + Wide{away}, quarters == 0};
}

std::uint64_t pack_magnitude(const Number& number, const Unit& unit) {
  const Format format = unit.format;
  const int precision = format.fraction_bits + 1;
  const int excess = width_of(number.significand) - precision;
  const int count = std::max(excess, lowest_exponent(format) - number.exponent);
  const Rounded rounded = round_off(number, count, unit.rounding);
  if (!rounded.is_exact) {
    unit.flags |= inexact;
    // Tiny means subnormal even when rounded to full precision.
    if (count > excess &&
        (count > excess + 1 || round_off(number, excess, unit.rounding).value >> precision == 0)) {
      unit.flags |= underflow;
    }
  }

  // The hidden bit, and a carry out of it, add themselves to the exponent.
  const auto steps = static_cast<Wide>(number.exponent + count - lowest_exponent(format));
  const Wide magnitude = (steps << format.fraction_bits) + rounded.value;
  if (magnitude < format.infinity()) return static_cast<std::uint64_t>(magnitude);
  unit.flags |= overflow | inexact;
  const bool held_back = unit.rounding == Rounding::to_zero ||
                         unit.rounding == (number.negative ? Rounding::up : Rounding::down);
  return format.infinity() - (held_back ? 1 : 0);
}

std::uint64_t pack(const Number& number, const Unit& unit) {
  const std::uint64_t sign = number.negative ? unit.format.sign() : 0;
  switch (number.kind) {
    case Class::zero: return sign;
    case Class::finite: return sign | pack_magnitude(number, unit);
    case Class::infinite: return sign | unit.format.infinity();
    case Class::nan: break;
  }
  return unit.format.nan();
}

Number undefined(const Unit& unit) {
  unit.flags |= invalid;
  return {Class::nan};
}

Number sum(Number left, Number right, const Unit& unit) {
  if (left.kind < right.kind) std::swap(left, right);
  const bool opposed = left.negative != right.negative;
  const Number cancelled{Class::zero, unit.rounding == Rounding::down};
  if (left.kind != right.kind || left.kind == Class::nan) return left;
  if (left.kind == Class::infinite) return opposed ? undefined(unit) : left;
  if (left.kind == Class::zero) return opposed ? cancelled : left;

  left = widened(left, 126);
  right = widened(right, 126);
  if (std::pair(left.exponent, left.significand) < std::pair(right.exponent, right.significand)) {
    std::swap(left, right);
  }
  const Wide smaller = shift_keeping_trace(right.significand, left.exponent - right.exponent);
  left.significand = opposed ? left.significand - smaller : left.significand + smaller;
  return left.significand == 0 ? cancelled : left;
}

Number product(const Number& left, const Number& right, const Unit& unit) {
  const auto [least, greatest] = std::minmax(left.kind, right.kind);
  if (least == Class::zero && greatest == Class::infinite) return undefined(unit);
  return {greatest == Class::finite ? least : greatest, left.negative != right.negative,
          left.exponent + right.exponent, left.significand * right.significand};
}

// Orders numbers as integers, with both zeros the same.
std::int64_t rank_of(std::uint64_t bits, Format format) {
  const auto magnitude = static_cast<std::int64_t>(format.magnitude(bits));
  return (bits & format.sign()) != 0 ? -magnitude : magnitude;
}

}  // namespace

std::uint64_t Unit::add(std::uint64_t left, std::uint64_t right) const {
  return pack(sum(unpack(left, format, flags), unpack(right, format, flags), *this), *this);
}

std::uint64_t Unit::multiply(std::uint64_t left, std::uint64_t right) const {
  return pack(product(unpack(left, format, flags), unpack(right, format, flags), *this), *this);
}

std::uint64_t Unit::multiply_add(std::uint64_t left, std::uint64_t right,
                                 std::uint64_t addend) const {
  const Number exact = product(unpack(left, format, flags), unpack(right, format, flags), *this);
  return pack(sum(exact, unpack(addend, format, flags), *this), *this);
}

std::uint64_t Unit::divide(std::uint64_t dividend, std::uint64_t divisor) const {
  Number top = unpack(dividend, format, flags);
  const Number bottom = unpack(divisor, format, flags);
  top.negative = top.negative != bottom.negative;
  if (top.kind == Class::nan || bottom.kind == Class::nan) return format.nan();
  if (top.kind != Class::finite)
    return pack(top.kind == bottom.kind ? undefined(*this) : top, *this);
  if (bottom.kind == Class::infinite) return pack({Class::zero, top.negative}, *this);
  if (bottom.kind == Class::zero) {
    flags |= divide_by_zero;
    return pack({Class::infinite, top.negative}, *this);
  }
  top = widened(top, width_of(bottom.significand) + 62);
  const Wide quotient = top.significand / bottom.significand;
  top.significand = quotient | Wide{quotient * bottom.significand != top.significand};
  top.exponent -= bottom.exponent;
  return pack(top, *this);
}

std::uint64_t Unit::square_root(std::uint64_t operand) const {
  Number square = unpack(operand, format, flags);
  if (square.kind == Class::nan || square.kind == Class::zero) return pack(square, *this);
  if (square.negative) return pack(undefined(*this), *this);
  if (square.kind == Class::infinite) return operand;

  square = widened(square, 119);
  if (square.exponent % 2 != 0) square = widened(square, 120);
  std::uint64_t root = 0;
  for (std::uint64_t bit = 1ULL << 59; bit != 0; bit >>= 1) {
    if (Wide{root | bit} * (root | bit) <= square.significand) root |= bit;
  }
  const bool is_exact = Wide{root} * root == square.significand;
  return pack({Class::finite, false, square.exponent / 2, root | Wide{!is_exact}}, *this);
}

std::uint64_t Unit::extreme(std::uint64_t left, std::uint64_t right, bool greatest) const {
  if (is_signalling(left, format) || is_signalling(right, format)) flags |= invalid;
  if (format.is_nan(left)) return format.is_nan(right) ? format.nan() : right;
  if (format.is_nan(right)) return left;
  if (format.magnitude(left | right) == 0) return greatest ? left & right : left | right;
  return (rank_of(left, format) > rank_of(right, format)) == greatest ? left : right;
}

bool Unit::equal(std::uint64_t left, std::uint64_t right) const {
  if (is_signalling(left, format) || is_signalling(right, format)) flags |= invalid;
  return !format.is_nan(left) && rank_of(left, format) == rank_of(right, format);
}

bool Unit::less(std::uint64_t left, std::uint64_t right, bool or_equal) const {
  if (format.is_nan(left) || format.is_nan(right)) {
    flags |= invalid;
    return false;
  }
  return rank_of(left, format) < rank_of(right, format) + (or_equal ? 1 : 0);
}

std::uint64_t Unit::classify(std::uint64_t operand) const {
  if (format.is_nan(operand)) return is_signalling(operand, format) ? 1U << 8 : 1U << 9;
  // Bits 0 to 7 run from -infinity to +infinity, through normals, subnormals and zeros.
  const std::uint64_t magnitude = format.magnitude(operand);
  const int distance = int{magnitude > 0} + int{magnitude >= format.smallest_normal()} +
                       int{magnitude == format.infinity()};
  return 1U << ((operand & format.sign()) != 0 ? 3 - distance : 4 + distance);
}

std::uint64_t Unit::from_float(std::uint64_t operand, Format source) const {
  return pack(unpack(operand, source, flags), *this);
}

std::uint64_t Unit::from_integer(std::uint64_t operand, IntegerType type) const {
  const std::uint64_t all = ~0ULL >> (64 - type.bits);
  const bool negative = type.is_signed && (operand >> (type.bits - 1) & 1) != 0;
  const std::uint64_t magnitude = (negative ? 0 - operand : operand) & all;
  return pack({magnitude == 0 ? Class::zero : Class::finite, negative, 0, magnitude}, *this);
}

std::uint64_t Unit::to_integer(std::uint64_t operand, IntegerType type) const {
  Number number = unpack(operand, format, flags);
  if (number.kind == Class::nan) number.negative = false;
  const std::uint64_t greatest = ~0ULL >> (64 - type.bits + (type.is_signed ? 1 : 0));
  std::uint64_t magnitude = greatest;
  if (number.negative) magnitude = type.is_signed ? greatest + 1 : 0;

  const Rounded rounded = round_off(number, -std::min(number.exponent, 64), rounding);
  if (number.kind > Class::finite || rounded.value > magnitude) {
    flags |= invalid;
  } else {
    magnitude = static_cast<std::uint64_t>(rounded.value);
    if (!rounded.is_exact) flags |= inexact;
  }
  const std::uint64_t result = number.negative ? 0 - magnitude : magnitude;
  return type.bits == 32 ? static_cast<std::int32_t>(result) : result;
}

}  // namespace cairn::riscv::floats
