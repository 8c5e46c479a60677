#include "trace/values_scalars.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/failure.hpp"

namespace cairn::trace {
namespace {

using abi::Kind;

constexpr std::string_view escaped_characters = "\a\b\t\n\v\f\r\\";
constexpr std::string_view escape_letters = "abtnvfr\\";

void append_digits(std::string& text, std::uint64_t number, int base = 10, std::size_t width = 0) {
  std::array<char, 24> digits;
  const std::string_view written(digits.data(),
                                 std::to_chars(digits.begin(), digits.end(), number, base).ptr);
  if (written.size() < width) text.append(width - written.size(), '0');
  text += written;
}

Bits extended(const abi::Type& type, Bits bits, unsigned width) {
  const bool is_negative = type.is_signed && width > 0 && (bits >> (width - 1)) != 0;
  return is_negative ? bits | (~Bits{0} << (width - 1)) : bits;
}

void append_unsigned(std::string& text, Bits number) {
  constexpr std::uint64_t nineteen_digits = 10'000'000'000'000'000'000U;
  if (number <= UINT64_MAX) return append_digits(text, static_cast<std::uint64_t>(number));
  append_unsigned(text, number / nineteen_digits);
  append_digits(text, static_cast<std::uint64_t>(number % nineteen_digits), 10, 19);
}

void append_integer(std::string& text, const abi::Type& type, Bits number) {
  const bool is_negative = type.is_signed && (number >> 127U) != 0;
  if (is_negative) text += '-';
  append_unsigned(text, is_negative ? -number : number);
}

// The fewest digits that read back as the same number.
template <typename Real>
void append_real(std::string& text, Real number) {
  const Real magnitude = std::fabs(number);
  const bool is_plain = magnitude == 0 || (magnitude >= Real{1e-4F} && magnitude < Real{1e16F});
  std::array<char, 64> digits;
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view written(digits.data(),
                                 std::to_chars(digits.begin(), digits.end(), number, format).ptr);
  text += written;
  if (is_plain && written.find('.') == std::string_view::npos) text += ".0";
}

float from_half(std::uint32_t bits) {
  const int exponent = static_cast<int>((bits >> 10U) & 31U);
  const auto fraction = static_cast<float>(bits & 1023U);
  const float special = fraction == 0 ? INFINITY : NAN;
  const float magnitude = exponent == 31  ? special
                          : exponent == 0 ? std::ldexp(fraction, -24)
                                          : std::ldexp(fraction + 1024, exponent - 25);
  return (bits >> 15U) != 0 ? -magnitude : magnitude;
}

void append_floating(std::string& text, const abi::Type& type, Bits bits) {
  const auto low = static_cast<std::uint32_t>(bits);
  if (type.kind == Kind::extended) {
    // The x87 rejects a number whose leading one is missing, and to_chars does not expect one.
    const bool is_valid = ((bits >> 64U) & 0x7fffU) == 0 || ((bits >> 63U) & 1U) != 0;
    append_real(text, is_valid ? load<long double>(&bits) : NAN);
  } else if (type.size == 2) {
    const bool is_brain_float = type.name.ends_with("bf16");
    append_real(text, is_brain_float ? std::bit_cast<float>(low << 16U) : from_half(low));
  } else if (type.size == 4) {
    append_real(text, std::bit_cast<float>(low));
  } else if (type.size == 8) {
    append_real(text, load<double>(&bits));
  } else {
    append_real(text, static_cast<long double>(load<__float128>(&bits)));
  }
}

// A value with no name of its own may be a set of flags.
void append_enumeration(std::string& text, const abi::Type& type, Bits number) {
  const auto value = static_cast<std::uint64_t>(number);
  std::uint64_t flags = 0;
  bool has_only_flags = true;
  for (const abi::Enumerator& enumerator : type.enumerators) {
    if (enumerator.value == value) return append_name(text, enumerator.name);
    flags |= enumerator.value;
    has_only_flags = has_only_flags && std::popcount(enumerator.value) <= 1;
  }
  if (!has_only_flags || value == 0 || (value & ~flags) != 0) {
    return append_integer(text, type, number);
  }
  std::uint64_t left = value;
  for (const abi::Enumerator& enumerator : type.enumerators) {
    if ((left & enumerator.value) == 0) continue;
    if (left != value) text += " | ";
    append_name(text, enumerator.name);
    left &= ~enumerator.value;
  }
}

std::string_view prefix_of(const abi::Type& character) {
  if (character.size == 1) return "";
  if (character.name.find("wchar_t") != std::string::npos) return "L";
  return character.size == 2 ? "u" : "U";
}

std::string as_utf8(std::uint32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  const unsigned trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  std::string bytes = {static_cast<char>((0xff80U >> trailing) | (code >> (6 * trailing)))};
  for (unsigned index = trailing; index-- > 0;) {
    bytes += static_cast<char>(0x80U | ((code >> (6 * index)) & 63U));
  }
  return bytes;
}

// Appends the character that starts `units`, and returns how many of them it took.
std::size_t append_character(std::string& text, std::span<const std::uint32_t> units,
                             std::uint64_t unit_size, char quote) {
  std::uint32_t code = units[0];
  if (code >= ' ' && code <= '~' && code != '\\') {
    if (code == static_cast<std::uint32_t>(quote)) text += '\\';
    text += static_cast<char>(code);
    return 1;
  }
  if (const std::size_t at = escaped_characters.find(static_cast<char>(code));
      code < 0x80 && at != std::string_view::npos) {
    (text += '\\') += escape_letters[at];
    return 1;
  }
  std::size_t taken = 1;
  std::string bytes;
  if (unit_size == 1) {
    const auto length = static_cast<std::size_t>(std::countl_one(static_cast<std::uint8_t>(code)));
    taken = std::clamp<std::size_t>(length, 1, units.size());
    for (const std::uint32_t unit : units.first(taken)) bytes += static_cast<char>(unit);
  } else {
    if (unit_size == 2 && units.size() > 1 && code >> 10U == 0x36 && units[1] >> 10U == 0x37) {
      code = 0x10000 + ((code & 1023U) << 10U) + (units[1] & 1023U);  // A surrogate pair.
      taken = 2;
    }
    bytes = as_utf8(std::min(code, 0x110000U));
  }
  if (is_printable(bytes)) {
    text += bytes;
    return taken;
  }
  // Octal, because a hexadecimal escape would swallow the digits after it.
  if (units[0] > 0xff) {
    append_digits(text += "\\U", units[0], 16, 8);
  } else {
    const bool is_short = units[0] == 0 && (units.size() == 1 || units[1] - '0' > 9);
    append_digits(text += '\\', units[0], 8, is_short ? 1 : 3);
  }
  return 1;
}

// Signed and unsigned chars that are not letters or the like are used as small numbers.
void append_one_character(std::string& text, const abi::Type& type, Bits bits, unsigned width) {
  const auto unit = static_cast<std::uint32_t>(bits);
  const bool is_number =
      type.name.find("signed") != std::string::npos && (unit < ' ' || unit > '~');
  if (is_number || width != 8 * type.size) {
    return append_integer(text, type, extended(type, bits, width));
  }
  (text += prefix_of(type)) += '\'';
  append_character(text, {&unit, 1}, type.size, '\'');
  text += '\'';
}

}  // namespace

void append_scalar(std::string& text, const abi::Type& type, Bits bits, unsigned width) {
  switch (type.kind) {
    case Kind::floating:
    case Kind::extended: return append_floating(text, type, bits);
    case Kind::character: return append_one_character(text, type, bits, width);
    case Kind::enumeration: return append_enumeration(text, type, extended(type, bits, width));
    case Kind::boolean:
      if (bits > 1) break;
      text += bits != 0 ? "true" : "false";
      return;
    default: break;
  }
  append_integer(text, type, extended(type, bits, width));
}

void append_address(std::string& text, std::uint64_t address) {
  if (address == 0) {
    text += "NULL";
  } else {
    append_digits(text += "0x", address, 16);
  }
}

void append_string(std::string& text, const abi::Type& character,
                   std::span<const std::uint32_t> units) {
  (text += prefix_of(character)) += '"';
  while (!units.empty()) units = units.subspan(append_character(text, units, character.size, '"'));
  text += '"';
}

bool is_text(std::span<const std::uint32_t> units) {
  return std::ranges::all_of(units, [](std::uint32_t unit) {
    return unit >= ' ' || unit == '\n' || unit == '\t' || unit == '\r' || unit == '\033';
  });
}

void append_name(std::string& text, std::string_view name) {
  if (is_printable(name)) {
    text += name;
  } else {
    text += concatenate(Printable{name});
  }
}

}  // namespace cairn::trace
