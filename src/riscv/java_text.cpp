// Prints a real number as Java 17 does. That is mostly the shortest digits that read back exactly,
// but not always (2e23 is 1.9999999999999998E23), so std::to_chars will not do.
//
// The method is Steele and White's ("How to Print Floating-Point Numbers Accurately"): the value is
// a fraction, long division gives a digit at a time, and it stops once the remainder is within the
// margin that separates the value from its neighbours. Java departs from it where marked.
#include <algorithm>
#include <bit>
#include <cmath>
#include <compare>
#include <limits>
#include <vector>

#include "riscv/java_numbers.hpp"

namespace cairn::riscv {
namespace {

class Natural {
 public:
  // value * 5^fives * 2^twos
  Natural(std::uint64_t value, int fives, int twos)
      : limbs_{static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)} {
    for (; fives > 0; --fives) *this *= 5;
    *this *= 1U << twos % 32;
    limbs_.insert(limbs_.begin(), twos / 32, 0);
  }

  Natural& operator*=(std::uint32_t factor) {
    std::uint64_t carry = 0;
    for (std::uint32_t& limb : limbs_) {
      carry += std::uint64_t{limb} * factor;
      limb = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
    if (carry != 0) limbs_.push_back(static_cast<std::uint32_t>(carry));
    return *this;
  }

  // `sign` is 1 or -1.
  Natural plus(const Natural& other, int sign = 1) const {
    Natural sum = *this;
    sum.limbs_.resize(std::max(limbs_.size(), other.limbs_.size()));
    std::int64_t carry = 0;
    for (std::size_t index = 0; index < sum.limbs_.size(); ++index) {
      carry += limb(index) + sign * other.limb(index);
      sum.limbs_[index] = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
    if (carry != 0) sum.limbs_.push_back(1);
    return sum;
  }

  std::strong_ordering operator<=>(const Natural& other) const {
    for (std::size_t index = std::max(limbs_.size(), other.limbs_.size()); index-- > 0;) {
      if (limb(index) != other.limb(index)) return limb(index) <=> other.limb(index);
    }
    return std::strong_ordering::equal;
  }

  // As it would be in a signed integer of 32 or 64 bits.
  std::int64_t wrapped(int bits) const {
    return bits == 32 ? static_cast<std::int32_t>(limb(0)) : limb(0) | limb(1) << 32;
  }

 private:
  std::int64_t limb(std::size_t index) const { return index < limbs_.size() ? limbs_[index] : 0; }

  std::vector<std::uint32_t> limbs_;
};

// significand * 2^(exponent - 52), with bit 52 set.
struct Binary {
  std::uint64_t significand;
  int exponent;
  int precision;  // How many bits the type has at this size.

  int bits() const { return 53 - std::countr_zero(significand); }
};

// d.ddd * 10^exponent
struct Decimal {
  std::string digits;
  int exponent = 0;
};

// Java writes a whole number below 2^63 in full, less the digits that the type cannot know.
Decimal whole_digits(const Binary& value) {
  std::uint64_t number = value.exponent >= 52 ? value.significand << (value.exponent - 52)
                                              : value.significand >> (52 - value.exponent);
  const int unknown = std::max(0, value.exponent - value.precision - 1) * 30103 / 100000;
  std::uint64_t scale = 1;
  for (int count = 0; count < unknown; ++count) scale *= 10;
  number = (number + scale / 2) / scale;
  Decimal decimal = {std::to_string(number)};
  decimal.exponent = static_cast<int>(decimal.digits.size()) - 1 + unknown;
  decimal.digits.erase(decimal.digits.find_last_not_of('0') + 1);
  return decimal;
}

void round_up(Decimal& decimal) {
  for (std::size_t index = decimal.digits.size(); index-- > 0;) {
    if (decimal.digits[index]++ != '9') return;
    decimal.digits[index] = '0';
  }
  decimal.digits[0] = '1';
  ++decimal.exponent;
}

int bits_of_power_of_five(int power) {
  return power == 0 ? 0 : power < 27 ? power * 2322 / 1000 + 1 : power * 3;
}

struct Division {
  Natural remainder;
  Natural divisor;
  Natural margin;
  Natural whole;  // Ten times the divisor.
  int word_bits;  // Java's integer type for these, which may overflow; 0 for one that cannot.
  bool is_low = false;
  bool is_high = false;

  char next_digit() {
    char digit = '0';
    for (; remainder >= divisor; ++digit) remainder = remainder.plus(divisor, -1);
    remainder *= 10;
    margin *= 10;
    const Natural above = remainder.plus(margin);
    if (word_bits == 0) {
      is_low = remainder < margin;
      is_high = above >= whole;
    } else {
      const bool overflowed = margin.wrapped(word_bits) <= 0;
      is_low = overflowed || remainder.wrapped(word_bits) < margin.wrapped(word_bits);
      is_high = overflowed || above.wrapped(word_bits) > whole.wrapped(word_bits);
    }
    return digit;
  }
};

Division division_for(const Binary& value, int power) {
  const int top_fives = std::max(0, -power);
  const int bottom_fives = std::max(0, power);
  int top_twos = top_fives + value.exponent - value.bits() + 1;
  int bottom_twos = bottom_fives;
  // Below a power of two the neighbour is nearer. Java narrows the margin above it too.
  int margin_twos = top_fives + value.exponent - value.precision - (value.bits() == 1 ? 1 : 0);
  const int shared = std::min({top_twos, bottom_twos, margin_twos});
  top_twos -= shared;
  bottom_twos -= shared;
  margin_twos -= shared;
  const int size = std::max(value.bits() + top_twos + bits_of_power_of_five(top_fives),
                            bottom_twos + 1 + bits_of_power_of_five(bottom_fives + 1));
  return {.remainder = {value.significand >> (53 - value.bits()), top_fives, top_twos},
          .divisor = {1, bottom_fives, bottom_twos},
          .margin = {1, top_fives, margin_twos},
          .whole = {10, bottom_fives, bottom_twos},
          .word_bits = size < 32   ? 32
                       : size < 64 ? 64
                                   : 0};
}

Decimal digits_of(const Binary& value) {
  if (value.exponent <= 62 && value.bits() <= value.exponent + 1) return whole_digits(value);

  // A tangent to the logarithm, so the estimate is right or one too high.
  const double fraction = static_cast<double>(value.significand) * 0x1p-52;
  Decimal decimal;
  decimal.exponent = static_cast<int>(std::floor((fraction - 1.5) * 0.289529654 + 0.176091259 +
                                                 value.exponent * 0.301029995663981));
  Division division = division_for(value, decimal.exponent);
  if (const char first = division.next_digit(); first == '0' && !division.is_high) {
    --decimal.exponent;
  } else {
    decimal.digits += first;
  }
  // Java works out a second digit for a number that it writes with an exponent.
  if (decimal.exponent < -3 || decimal.exponent >= 8) division.is_low = division.is_high = false;
  while (!division.is_low && !division.is_high) decimal.digits += division.next_digit();

  const auto half = division.remainder.plus(division.remainder) <=> division.whole;
  const bool is_nearer_above =
      std::is_gt(half) || (std::is_eq(half) && decimal.digits.back() % 2 != 0);
  if (division.is_high && (!division.is_low || is_nearer_above)) round_up(decimal);
  return decimal;
}

template <typename Real>
std::string text_of_real(Real value) {
  if (std::isnan(value)) return "NaN";
  const std::string sign = std::signbit(value) ? "-" : "";
  if (std::isinf(value)) return sign + "Infinity";
  if (value == 0) return sign + "0.0";

  using Limits = std::numeric_limits<Real>;
  int exponent = 0;
  const double fraction = std::frexp(std::fabs(static_cast<double>(value)), &exponent);
  auto [digits, power] =
      digits_of({.significand = static_cast<std::uint64_t>(fraction * 0x1p53),
                 .exponent = exponent - 1,
                 .precision = Limits::digits - std::max(0, Limits::min_exponent - exponent)});
  const bool is_plain = power >= -3 && power < 7;
  if (is_plain && power < 0) return sign + "0." + std::string(-power - 1, '0') + digits;
  const std::size_t point = is_plain ? power + 1 : 1;
  digits.resize(std::max(digits.size(), point + 1), '0');
  return sign + digits.insert(point, ".") + (is_plain ? "" : "E" + std::to_string(power));
}

}  // namespace

std::string java_text(float value) { return text_of_real(value); }
std::string java_text(double value) { return text_of_real(value); }

}  // namespace cairn::riscv
