// A line of assembly as tokens. Commas are not tokens, since to RARS they are only more space.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "riscv/asm_rules.hpp"

namespace cairn::riscv::assembler {

enum class TokenKind : std::uint8_t {
  name,       // Also mnemonics, directives and registers.
  integer,    // Also a character. It has no sign.
  number,     // Any other word that starts as one: "1.5e-3", "09", the numeric label "1f".
  string,     // With its quotes.
  sign,       // A parenthesis, a colon or an operator.
  parameter,  // "%count", "%hi", GNU's "\count".
  tag,        // "@function", "@plt".
  invalid,
};

enum class Gap : std::uint8_t { none, space, comma };

struct Token {
  std::string_view text;
  std::uint64_t value = 0;
  Span span;  // Of what was written, which `text` may have replaced.
  TokenKind kind = TokenKind::invalid;
  Gap gap = Gap::space;  // What comes before it.

  bool is(char sign) const {
    return kind == TokenKind::sign && text.size() == 1 && text[0] == sign;
  }
  bool is_name() const { return kind == TokenKind::name; }
};

// The `value` of a name that a macro's expansion made.
inline constexpr std::uint64_t renamed_in_macro = 1;

using Tokens = std::span<const Token>;

inline Span span_of(Tokens tokens) {
  const std::uint32_t column = tokens.front().span.column;
  return {column, tokens.back().span.end() - column};
}

// Appends the tokens of `line`, less its comment. GNU's /* comments */ may span lines.
void scan(std::string_view line, const Rules& rules, bool& in_comment, std::vector<Token>& tokens);

// Throws a Mistake for the first token that means nothing under these rules.
void check_tokens(Tokens tokens, const Rules& rules);

// The bytes that a string token stands for. `doubtful` receives an escape that RARS reads
// differently from C.
std::string string_value(const Token& token, const Rules& rules,
                         std::string_view* doubtful = nullptr);

bool equal_ignoring_case(std::string_view text, std::string_view lower_case);
std::string lower_case(std::string_view text);

// In quotes, safe to print, and shortened when long.
std::string quoted(std::string_view text);
std::string quoted(Tokens tokens);

}  // namespace cairn::riscv::assembler
