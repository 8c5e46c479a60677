// The failing half of CAIRN_ASSERT.
#include <cairn/assert.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime/capture.hpp"
#include "runtime/pool.hpp"
#include "runtime/report.hpp"

namespace cairn::detail {
namespace {

using namespace runtime;

constexpr std::size_t longest_string = 500;
constexpr std::size_t longest_values = 4000;

struct Values {
  Arena arena;
  Text text{arena};
};

[[gnu::tls_model("initial-exec")]] constinit thread_local Values* values = nullptr;

template <typename Part>
void add(Part part) {
  if (values == nullptr) values = make_forever<Values>();
  if (values == nullptr || values->text.size() > longest_values) return;
  values->text << part;
  if (values->text.size() > longest_values) values->text << "...";
}

// As in 1'000: the word that it is a part of starts with a digit.
bool is_digit_separator(std::string_view words, std::size_t index) {
  const char first = words[words.find_last_not_of("0123456789abcdefABCDEFxXu'", index) + 1];
  return first >= '0' && first <= '9';
}

// The macro has its arguments as one string, since passing them on would expand any macro in them.
std::string_view without_note(std::string_view words) {
  int depth = 0;
  char quote = 0;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const char character = words[index];
    if (quote != 0) {
      if (character == quote) quote = 0;
      if (character == '\\') ++index;
    } else if (character == '"' || (character == '\'' && !is_digit_separator(words, index))) {
      quote = character;
    } else if (character == '(' || character == ')') {
      depth += character == '(' ? 1 : -1;
    } else if (character == ',' && depth == 0) {
      return words.substr(0, index);
    }
  }
  return words;
}

class FailedAssertion final : public Incident {
 public:
  Trace trace;
  std::string_view words;
  std::string_view file;
  unsigned line = 0;
  std::string_view note;
  std::string_view shown;

  Trace stack() const override { return trace; }

  void append_headline(Text& text, const Trace& /*stack*/) const override {
    text << "Assertion failed at " << Printable{file} << ':' << line << ": "
         << Printable{without_note(words)};
    if (!shown.empty()) text << "\n  values: " << Printable{shown};
    if (!note.empty()) text << "\n  note:   " << Printable{note};
  }
};

}  // namespace

void show_plain(std::string_view text) noexcept { add(text); }

void show_quoted(std::string_view text, char quote) noexcept {
  add(quote);
  for (const char character : text.substr(0, longest_string)) {
    if (character == quote || character == '\\' || character == '\n') add('\\');
    add(character == '\n' ? 'n' : character);
  }
  add(quote);
  if (text.size() > longest_string) add(std::string_view("..."));
}

// It may point anywhere, and have no end.
void show_c_string(const char* text) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(text);
  const std::size_t wanted = longest_string + 1;
  const std::size_t readable = std::min(extend_readable(start, start + wanted) - start, wanted);
  if (readable == 0) return show_pointer(text);
  show_quoted({text, strnlen(text, readable)}, '"');
}

void show_pointer(const volatile void* pointer) noexcept {
  add(std::string_view(pointer == nullptr ? "nullptr" : "0x"));
  if (pointer != nullptr) add(Hex{reinterpret_cast<std::uintptr_t>(pointer)});
}

void show_integer(__uint128_t bits, bool is_signed) noexcept {
  if (is_signed && bits >> 127 != 0) {
    add('-');
    bits = 0 - bits;
  }
  if (bits >= 10) show_integer(bits / 10, false);
  add(static_cast<char>('0' + bits % 10));
}

// The fewest digits that tell it from its neighbours, so that unequal numbers never look equal.
void show_real(long double number, std::size_t size) noexcept {
  std::array<char, 64> digits{};
  for (int precision = 6; precision <= 36; ++precision) {
    std::snprintf(digits.data(), digits.size(), "%.*Lg", precision, number);
    const long double read = size == sizeof(float)    ? std::strtof(digits.data(), nullptr)
                             : size == sizeof(double) ? std::strtod(digits.data(), nullptr)
                                                      : std::strtold(digits.data(), nullptr);
    if (read == number) break;
  }
  add(std::string_view(digits.data()));
}

[[gnu::noinline]] void fail_assertion(const char* words, const char* file, unsigned line,
                                      std::string_view note) noexcept {
  FailedAssertion failure;
  failure.trace = trace_from(Position::of_caller(), 0, Trace::default_depth);
  failure.words = words;
  failure.file = file;
  failure.line = line;
  failure.note = note;
  if (const Values* shown = std::exchange(values, nullptr)) failure.shown = shown->text.view();
  report(failure);
  expect_abort();
  std::abort();
}

}  // namespace cairn::detail
