#include "riscv/asm_tokens.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/failure.hpp"
#include "riscv/utf8.hpp"

namespace cairn::riscv::assembler {
namespace {

constexpr std::size_t npos = std::string_view::npos;
// What text from a web page or a word processor has for space, or between letters.
constexpr std::u32string_view odd_spaces = U"\f\u00a0\u200b\ufeff";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
}

// Beyond ASCII, all counts as a letter but what word processors and web pages slip into code.
bool is_letter(char32_t code) {
  if (code < 0x80)
    return ((code | 32) >= 'a' && (code | 32) <= 'z') || code == '_' || code == '.' || code == '$';
  return code == 0xaa || code == 0xb5 || code == 0xba ||
         (code >= 0xc0 && code != 0xd7 && code != 0xf7 && (code < 0x2000 || code > 0x303f) &&
          (code < 0xfe00 || code > 0xff20) && code != replacement_character);
}

// In a file that is not UTF-8, a byte is taken for Latin-1. RARS has no such mercy.
Character character_at(std::string_view text, const Rules& rules) {
  const Character character = first_character(text);
  if (character.is_valid || rules.exact) return character;
  return {static_cast<std::uint8_t>(text[0]), 1, true};
}

std::size_t end_of_word(std::string_view text, std::size_t at, const Rules& rules) {
  while (at < text.size()) {
    if (is_digit(text[at]) || (text[at] > 0 && is_letter(static_cast<char32_t>(text[at])))) {
      ++at;
      continue;
    }
    if (text[at] >= 0) break;
    const Character character = character_at(text.substr(at), rules);
    if (!is_letter(character.code)) break;
    at += character.size;
  }
  return at;
}

std::optional<std::uint64_t> whole_number(std::string_view digits, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end()) return {};
  return value;
}

std::optional<std::uint64_t> integer_value(std::string_view word, const Rules& rules) {
  if (word.size() > 1 && word[0] == '0') {
    if (lower(word[1]) == 'x') return whole_number(word.substr(2), 16);
    if (lower(word[1]) == 'b' && !rules.exact) return whole_number(word.substr(2), 2);
    return whole_number(word, 8);
  }
  return whole_number(word, 10);
}

Token scan_number(std::string_view rest, const Rules& rules) {
  std::size_t end = end_of_word(rest, 0, rules);
  if (end + 1 < rest.size() && lower(rest[end - 1]) == 'e' && lower(rest[1]) != 'x' &&
      (rest[end] == '-' || rest[end] == '+') && is_digit(rest[end + 1])) {
    end = end_of_word(rest, end + 1, rules);
  }
  const std::string_view word = rest.substr(0, end);
  const auto value = integer_value(word, rules);
  return {.text = word,
          .value = value.value_or(0),
          .kind = value ? TokenKind::integer : TokenKind::number};
}

std::optional<char> simple_escape(char letter) {
  constexpr std::string_view letters = "ntrbf\\'\"";
  const std::size_t index = letters.find(letter);
  if (index == npos) return {};
  return "\n\t\r\b\f\\'\""[index];
}

Token scan_character(std::string_view rest, const Rules& rules) {
  const std::size_t close = rest.find('\'', rest.size() > 1 && rest[1] == '\\' ? 3 : 2);
  if (close == npos) return {.text = rest.substr(0, 2)};
  const std::string_view inside = rest.substr(1, close - 1);
  std::optional<std::uint64_t> value;
  if (inside[0] != '\\') {
    const Character character = character_at(inside, rules);
    if (character.size == inside.size()) value = character.code;
  } else if (inside.size() == 2 && simple_escape(inside[1])) {
    value = *simple_escape(inside[1]);
  } else if (inside[1] == 'x') {
    if (!rules.exact) value = whole_number(inside.substr(2), 16);
  } else if (inside.size() == 4 || inside == "\\0" || !rules.exact) {
    value = whole_number(inside.substr(1), 8);
  }
  return {.text = rest.substr(0, close + 1),
          .value = value.value_or(0),
          .kind = value ? TokenKind::integer : TokenKind::invalid};
}

Token scan_string(std::string_view rest, const Rules& rules) {
  // RARS never ends a string after a backslash, even one that is itself escaped.
  for (std::size_t at = 1; rules.exact && at < rest.size(); ++at) {
    if (rest[at] == '"' && rest[at - 1] != '\\')
      return {.text = rest.substr(0, at + 1), .kind = TokenKind::string};
  }
  for (std::size_t at = 1; at < rest.size(); at += rest[at] == '\\' ? 2 : 1) {
    if (rest[at] == '"') return {.text = rest.substr(0, at + 1), .kind = TokenKind::string};
  }
  return {.text = rest};
}

// `after_value` makes the % of "n%2" an operator.
Token scan_token(std::string_view rest, const Rules& rules, bool after_value) {
  const char first = rest[0];
  const char second = rest.size() > 1 ? rest[1] : '\0';
  if (is_digit(first) || (first == '.' && is_digit(second))) return scan_number(rest, rules);
  if (const std::size_t end = end_of_word(rest, 0, rules); end > 0) {
    return {.text = rest.substr(0, end), .kind = TokenKind::name};
  }
  if (first == '"') return scan_string(rest, rules);
  if (first == '\'') return scan_character(rest, rules);
  if (first == '@' || (first == '%' && !after_value) || (first == '\\' && rules.gnu)) {
    // RARS lets a parameter's name hold any character that does not end a token.
    const std::size_t end =
        rules.exact ? rest.find_first_of(" \t,#+-:()\"'") : end_of_word(rest, 1, rules);
    if (end > 1 && rest.size() > 1)
      return {.text = rest.substr(0, end),
              .kind = first == '@' ? TokenKind::tag : TokenKind::parameter};
  }
  if (first == '/' && (second == '/' || second == '*')) return {.text = rest};
  if (first == ';' && !rules.gnu) return {.text = rest};
  if ((first == '<' || first == '>') && second == first)
    return {.text = rest.substr(0, 2), .kind = TokenKind::sign};
  const std::string_view signs = rules.exact ? "():+-" : "():+-*/%&|^~=;";
  if (signs.find(first) != npos) return {.text = rest.substr(0, 1), .kind = TokenKind::sign};
  return {.text = rest.substr(0, character_at(rest, rules).size)};
}

Mistake about_invalid(const Token& token, const Rules& rules) {
  const std::string_view text = token.text;
  if (text[0] == '"')
    return {token.span, "this string has no closing quote", "end it with \" on the same line"};
  if (text[0] == '\'') {
    return {token.span, concatenate(Printable{text.substr(0, 20)}, " is not one character"),
            "a character is written 'a' or '\\n'; a string takes double quotes"};
  }
  if (text[0] == ';' || text.starts_with("//") || text.starts_with("/*")) {
    return {token.span,
            quoted(text.substr(0, text[0] == ';' ? 1 : 2)) + " does not start a comment",
            "a comment starts with #"};
  }
  if (text[0] == '[' || text[0] == ']') {
    return {token.span, "an address takes no square brackets",
            "write offset(register), as in 4(sp)"};
  }
  const char32_t code = character_at(text, rules).code;
  if (code >= 0x80) {
    return {
        token.span, concatenate("the character U+", Hex{code, 4}, " has no meaning here"),
        "text copied from slides often has curly quotes, long dashes or odd spaces: type it again"};
  }
  const bool is_operator = std::string_view("*/%&|^~<>").find(text[0]) != npos;
  return {token.span, quoted(text) + " has no meaning here",
          rules.exact && is_operator ? "RARS has no expressions: write the value" : ""};
}

// Each of these appends what the escape at the start of `rest`, after its backslash, stands for,
// and returns its length.
std::size_t gnu_escape(std::string_view rest, std::string& bytes) {
  const bool is_hex = lower(rest[0]) == 'x';
  const std::string_view digits = is_hex ? rest.substr(1) : rest.substr(0, 3);
  std::uint64_t value = 0;
  const char* end = std::from_chars(digits.begin(), digits.end(), value, is_hex ? 16 : 8).ptr;
  if (end == digits.begin()) {
    bytes += rest[0] == 'v' ? '\v' : rest[0];
    return 1;
  }
  bytes += static_cast<char>(value);
  return static_cast<std::size_t>(end - rest.begin());
}

std::size_t rars_escape(std::string_view rest, const Token& token, std::string& bytes) {
  if (rest[0] == '0') {
    bytes += '\0';
    return 1;
  }
  if (rest[0] != 'u') return 0;  // Any other only loses its backslash.
  const auto code = rest.size() > 4 ? whole_number(rest.substr(1, 4), 16) : std::nullopt;
  if (!code)
    throw Mistake{token.span, "\\u needs four hexadecimal digits",
                  "for a backslash itself, write \\\\"};
  append_utf8(bytes, *code >= 0xd800 && *code <= 0xdfff ? '?' : static_cast<char32_t>(*code));
  return 5;
}

bool is_escape_in_c_only(std::string_view escape) {
  if (escape[0] == '0') return escape.size() > 2 && is_digit(escape[1]) && is_digit(escape[2]);
  return std::string_view("1234567xaev").find(escape[0]) != npos;
}

// The length of the space or GNU comment at the start of `rest`.
std::size_t blank_length(std::string_view rest, const Rules& rules, bool& in_comment) {
  if (in_comment) {
    const std::size_t end = rest.find("*/");
    in_comment = end == npos;
    return in_comment ? rest.size() : end + 2;
  }
  if (rest[0] == ' ' || rest[0] == '\t' || rest[0] == ',') return 1;
  if (rules.exact || (rest[0] > ' ' && rest[0] != '/')) return 0;
  if (rules.gnu && rest.starts_with("/*")) {
    in_comment = true;
    return 2;
  }
  const Character character = character_at(rest, rules);
  return odd_spaces.find(character.code) != npos ? character.size : 0;
}

}  // namespace

void scan(std::string_view line, const Rules& rules, bool& in_comment, std::vector<Token>& tokens) {
  Gap gap = Gap::space;
  for (std::size_t at = 0; at < line.size() && (in_comment || line[at] != '#');) {
    const std::string_view rest = line.substr(at);
    const bool is_comma = rest[0] == ',' && !in_comment;
    if (const std::size_t blank = blank_length(rest, rules, in_comment); blank > 0) {
      gap = is_comma ? Gap::comma : std::max(gap, Gap::space);
      at += blank;
      continue;
    }
    const bool after_value = gap == Gap::none && !rules.exact &&
                             (tokens.back().is(')') || tokens.back().is_name() ||
                              tokens.back().kind == TokenKind::integer);
    Token token = scan_token(rest, rules, after_value);
    token.span = {static_cast<std::uint32_t>(at), static_cast<std::uint32_t>(token.text.size())};
    token.gap = std::exchange(gap, Gap::none);
    if (tokens.size() == limits::tokens) {
      throw Mistake{token.span,
                    concatenate("the program has more than ", limits::tokens, " tokens"), "", true};
    }
    tokens.push_back(token);
    at += token.text.size();
  }
}

void check_tokens(Tokens tokens, const Rules& rules) {
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::invalid) throw about_invalid(token, rules);
  }
}

std::string string_value(const Token& token, const Rules& rules, std::string_view* doubtful) {
  std::string bytes;
  std::string_view rest = token.text.substr(1, token.text.size() - 2);
  while (!rest.empty()) {
    std::size_t length = 1;
    if (rest[0] == '\\' && rest.size() > 1) {
      const std::string_view escape = rest.substr(1);
      if (const auto simple = simple_escape(escape[0])) {
        bytes += *simple;
        length = 2;
      } else {
        length += rules.gnu ? gnu_escape(escape, bytes) : rars_escape(escape, token, bytes);
        if (!rules.gnu && doubtful != nullptr && is_escape_in_c_only(escape))
          *doubtful = rest.substr(0, 2);
      }
    } else if (rules.gnu) {
      bytes += rest[0];
    } else {
      const Character character = character_at(rest, rules);
      length = character.size;
      if (rules.exact && character.code > 0xffff) {
        bytes += "??";  // RARS encodes each half of a surrogate pair alone.
      } else {
        append_utf8(bytes, character.code);
      }
    }
    rest.remove_prefix(length);
  }
  return bytes;
}

bool equal_ignoring_case(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case, {}, lower);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = lower(letter);
  return lowered;
}

std::string quoted(std::string_view text) {
  constexpr std::size_t longest = 60;
  return concatenate('\'', Printable{text.substr(0, longest)},
                     text.size() > longest ? "...'" : "'");
}

std::string quoted(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    text.append(text.empty() || token.gap == Gap::none ? "" : " ").append(token.text);
  }
  return quoted(text);
}

}  // namespace cairn::riscv::assembler
