#include "riscv/utf8.hpp"

#include <cstdint>

namespace cairn::riscv {

Character first_character(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  if (lead < 0xc2 || lead > 0xf4) return {};
  const std::size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

  // The second byte's range rules out long spellings, and what lies beyond Unicode.
  std::uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  std::uint8_t high = lead == 0xf4 ? 0x8f : 0xbf;
  char32_t code = lead & 0x7fU >> size;
  for (std::size_t index = 1; index < size; ++index, low = 0x80, high = 0xbf) {
    const auto next = static_cast<std::uint8_t>(index < text.size() ? text[index] : 0);
    if (next < low || next > high) return {.size = index};
    code = code << 6 | (next & 0x3f);
  }
  if (code >= 0xd800 && code <= 0xdfff) return {.size = size};
  return {code, size, true};
}

void append_utf8(std::string& text, char32_t code) {
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | code >> 6 * more);
  for (unsigned index = more; index-- > 0;) {
    text += static_cast<char>(0x80 | (code >> 6 * index & 0x3f));
  }
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const Character character = first_character(text);
    append_utf8(valid, character.code);
    text.remove_prefix(character.size);
  }
  return valid;
}

}  // namespace cairn::riscv
