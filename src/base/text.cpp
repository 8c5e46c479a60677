#include "base/text.hpp"

#include <array>
#include <charconv>
#include <cstring>

namespace cairn {
namespace {

// The length of the printable character that starts `text`, or 0. The ranges are those of
// well-formed UTF-8 (Unicode 15, table 3-7), less the C0 and C1 controls.
std::size_t printable_length(std::string_view text) {
  const auto byte_within = [text](std::size_t index, unsigned low, unsigned high) {
    return index < text.size() && static_cast<std::uint8_t>(text[index]) - low <= high - low;
  };
  if (byte_within(0, 0x20, 0x7e)) return 1;
  if (!byte_within(0, 0xc2, 0xf4)) return 0;

  const auto lead = static_cast<std::uint8_t>(text[0]);
  unsigned low = 0x80;
  unsigned high = 0xbf;
  if (lead == 0xc2 || lead == 0xe0) low = 0xa0;
  if (lead == 0xf0) low = 0x90;
  if (lead == 0xed) high = 0x9f;
  if (lead == 0xf4) high = 0x8f;
  if (!byte_within(1, low, high)) return 0;

  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  for (std::size_t index = 2; index < length; ++index) {
    if (!byte_within(index, 0x80, 0xbf)) return 0;
  }
  return length;
}

// Tests eight bytes at a time, as nearly every name and path is plain ASCII.
std::size_t printable_prefix(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::size_t size = 0;
  for (; size + 8 <= text.size(); size += 8) {
    const auto word = load<std::uint64_t>(&text[size]);
    if (((word | (word - 0x20 * ones) | (word + ones)) & (0x80 * ones)) != 0) break;
  }
  while (const std::size_t length = printable_length(text.substr(size))) size += length;
  return size;
}

}  // namespace

bool is_printable(std::string_view text) { return printable_prefix(text) == text.size(); }

Text& Text::decimal(std::uint64_t number) {
  std::array<char, 20> digits{};
  return *this << std::string_view(digits.data(),
                                   std::to_chars(digits.begin(), digits.end(), number).ptr);
}

Text& Text::operator<<(Hex number) {
  std::array<char, 16> digits{};
  const std::string_view text(digits.data(),
                              std::to_chars(digits.begin(), digits.end(), number.value, 16).ptr);
  return repeat('0', std::max(number.width, text.size()) - text.size()) << text;
}

Text& Text::operator<<(Printable untrusted) {
  for (std::string_view rest = untrusted.text;;) {
    const std::size_t size = printable_prefix(rest);
    *this << rest.substr(0, size);
    if (size == rest.size()) return *this;
    *this << "\\x" << Hex{.value = static_cast<std::uint8_t>(rest[size]), .width = 2};
    rest.remove_prefix(size + 1);
  }
}

Text& Text::operator<<(const Error& error) {
  if (!error.file.empty()) *this << Printable{error.file} << ": ";
  *this << error.cause;
  if (!error.part.empty()) {
    *this << " (" << Printable{error.part};
    if (error.offset) *this << ", offset 0x" << Hex{*error.offset};
    *this << ')';
  }
  // Unlike strerror, this neither translates nor allocates.
  if (const char* reason = error.system_code != 0 ? strerrordesc_np(error.system_code) : nullptr) {
    *this << ": " << reason;
  }
  return *this;
}

Text& Text::repeat(char character, std::size_t count) {
  for (; count > 0; --count) characters_.push_back(character);
  return *this;
}

const char* Text::c_str() {
  if (!characters_.reserve(size() + 1)) return "";
  *characters_.end() = '\0';
  return characters_.data();
}

}  // namespace cairn
