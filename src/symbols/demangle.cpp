#include "symbols/demangle.hpp"

#include <cstddef>

#ifdef CAIRN_HAS_CALLBACK_DEMANGLER
// GCC's own, which works on the stack. cmake/LibraryDependencies.cmake gives it this name.
extern "C" int cairn_demangle_callback(const char* symbol,
                                       void (*emit)(const char*, std::size_t, void*),
                                       void* context);
#else
#include <cxxabi.h>

#include <cstdlib>
#endif

namespace cairn::symbols {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view operator_word = "operator";

bool is_word_character(char character) {
  return character == '_' || (character >= '0' && character <= '9') ||
         ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

// The "(" that the ")" at `close` matches.
std::size_t opening_of(std::string_view text, std::size_t close) {
  std::size_t depth = 0;
  for (std::size_t index = close + 1; index-- > 0;) {
    if (text[index] == ')') ++depth;
    if (text[index] == '(' && --depth == 0) return index;
  }
  return nowhere;
}

// Only a template's name has its return type before it, up to the last space outside brackets.
std::string_view without_return_type(std::string_view name) {
  if (!name.ends_with('>')) return name;
  std::size_t start = 0;
  int parentheses = 0;
  int angles = 0;  // Inside parentheses, "<" may be a comparison.
  for (std::size_t index = 0; index < name.size(); ++index) {
    const char character = name[index];
    if (character == '(' || character == '{' || character == '[') ++parentheses;
    if (character == ')' || character == '}' || character == ']') --parentheses;
    if (parentheses > 0) continue;
    if (word_starts_at(name, index, operator_word)) {
      if (angles == 0) break;
      index = name.find_first_not_of("<>=-", index + operator_word.size());
      if (index-- == nowhere) break;
    } else if (character == '<' || character == '>') {
      angles += character == '<' ? 1 : -1;
    } else if (character == ' ' && angles == 0 && !name.substr(index).starts_with(" const::")) {
      start = index + 1;
    }
  }
  return name.substr(start);
}

}  // namespace

bool word_starts_at(std::string_view text, std::size_t index, std::string_view word) {
  const std::size_t end = index + word.size();
  return text.substr(index).starts_with(word) &&
         (end == text.size() || !is_word_character(text[end])) &&
         (index == 0 || !is_word_character(text[index - 1]));
}

bool append_demangled(Text& text, const char* symbol) {
  if (other_demangler != nullptr && other_demangler(text, symbol)) return true;
  // The demangler would take any other name for a type: "f" for float.
  if (symbol[0] != '_' || symbol[1] != 'Z') return false;
#ifdef CAIRN_HAS_CALLBACK_DEMANGLER
  const std::size_t before = text.size();
  const auto emit = [](const char* piece, std::size_t size, void* target) {
    *static_cast<Text*>(target) << std::string_view(piece, size);
  };
  if (cairn_demangle_callback(symbol, emit, &text) == 0) return true;
  text.truncate(before);
  return false;
#else
  char* demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  if (demangled == nullptr) return false;
  text << demangled;
  std::free(demangled);
  return true;
#endif
}

SignatureParts split_signature(std::string_view signature) {
  std::string_view rest = signature.substr(0, signature.find(" [clone "));
  for (;;) {
    const std::size_t close = rest.rfind(')');
    const std::size_t open = close != nowhere ? opening_of(rest, close) : nowhere;
    // What follows a list of parameters is at most "const volatile &&".
    if (open == nowhere || open == 0 || rest.find_first_of(":>}", close) != nowhere) {
      return {.function = rest};
    }
    const std::string_view name = rest.substr(0, open);
    if (name.ends_with(operator_word) &&
        word_starts_at(name, open - operator_word.size(), operator_word)) {
      return {.function = rest};
    }
    if (!name.ends_with(')') || name.ends_with("operator()")) {
      return {.function = without_return_type(name), .parameters = rest.substr(open)};
    }
    // A template that returns a pointer to a function: "void (*pick<int>(int))(char)".
    const std::size_t inner = opening_of(name, open - 1);
    const std::size_t start = name.find_first_not_of("(*&", inner);
    if (inner == nowhere || start >= open - 1) return {.function = rest};
    rest = name.substr(start, open - 1 - start);
  }
}

}  // namespace cairn::symbols
