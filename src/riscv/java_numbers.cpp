#include "riscv/java_numbers.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace cairn::riscv {
namespace {

constexpr std::uint64_t multiplier = 0x5deece66d;
constexpr std::uint64_t state_mask = (std::uint64_t{1} << 48) - 1;

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

// Java's syntax is C's, with a suffix, with other words for the specials, and with the exponent
// of a hexadecimal number compulsory.
template <typename Real>
std::optional<Real> parse_real(std::string_view text, Real (*convert)(const char*, char**)) {
  const std::string_view digits = without_sign(text);
  if (digits == "NaN") return NAN;
  if (digits == "Infinity") return text[0] == '-' ? -INFINITY : INFINITY;
  if (digits.find_first_of(".0123456789") != 0) return {};
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  if (is_hex && digits.find_first_of("pP") == std::string_view::npos) return {};
  std::string number(text);
  if (std::string_view("fFdD").find(number.back()) != std::string_view::npos) number.pop_back();
  char* end = nullptr;
  const Real value = convert(number.c_str(), &end);
  if (end != number.data() + number.size()) return {};
  return value;
}

}  // namespace

std::optional<std::int32_t> parse_java_int(std::string_view text, int base) {
  const std::string_view digits = without_sign(text);
  std::uint32_t size = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size, base);
  const std::int64_t value = text.starts_with('-') ? -std::int64_t{size} : size;
  if (error != std::errc() || end != digits.end() || value != static_cast<std::int32_t>(value))
    return {};
  return static_cast<std::int32_t>(value);
}

std::optional<float> parse_java_float(std::string_view text) {
  return parse_real(text, std::strtof);
}
std::optional<double> parse_java_double(std::string_view text) {
  return parse_real(text, std::strtod);
}

JavaRandom::JavaRandom(std::int64_t seed)
    : state_((static_cast<std::uint64_t>(seed) ^ multiplier) & state_mask) {}

std::int32_t JavaRandom::next(unsigned bits) {
  state_ = (state_ * multiplier + 11) & state_mask;
  return static_cast<std::int32_t>(state_ >> (48 - bits));
}

std::int32_t JavaRandom::next_int(std::int32_t bound) {
  if (std::has_single_bit(static_cast<std::uint32_t>(bound))) {
    return static_cast<std::int32_t>(std::int64_t{bound} * next(31) >> 31);
  }
  for (;;) {  // A draw from the last, partial run of `bound` numbers would be biased.
    const std::int32_t drawn = next(31);
    if (std::int64_t{drawn} - drawn % bound + bound - 1 <= INT32_MAX) return drawn % bound;
  }
}

float JavaRandom::next_float() { return static_cast<float>(next(24)) * 0x1p-24F; }

double JavaRandom::next_double() {
  const std::int64_t high = next(26);
  return static_cast<double>((high << 27) + next(27)) * 0x1p-53;
}

}  // namespace cairn::riscv
