// UTF-8 as Java reads it, since all that RARS reads and prints passes through Java's strings.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cairn::riscv {

inline constexpr char32_t replacement_character = 0xfffd;

struct Character {
  char32_t code = replacement_character;
  std::size_t size = 1;  // Of an invalid one: the longest start of a sequence that it has.
  bool is_valid = false;
};

// `text` must not be empty.
Character first_character(std::string_view text);

void append_utf8(std::string& text, char32_t code);

// With each invalid sequence replaced.
std::string valid_utf8(std::string_view text);

}  // namespace cairn::riscv
