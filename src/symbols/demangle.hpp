// C++ names, from the linker's spelling (Itanium C++ ABI, section 5.1) to the programmer's.
#pragma once

#include <string_view>

#include "base/text.hpp"

namespace cairn::symbols {

// Reads other languages' names, as `append_demangled` does C++'s. Only the command has one.
using Demangler = bool (*)(Text& text, const char* symbol);
inline constinit Demangler other_demangler = nullptr;

// Itanium's names and Rust's older ones, Rust's own, and Microsoft's.
constexpr bool looks_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R") || symbol.starts_with('?');
}

// Appends `symbol` demangled. False, with `text` as it was, when it is not a mangled name.
// The longest names take about 340 KB of stack.
bool append_demangled(Text& text, const char* symbol);

// Whether `word` is at `index`, and not as a part of a longer identifier.
bool word_starts_at(std::string_view text, std::size_t index, std::string_view word);

struct SignatureParts {
  std::string_view function;    // "geometry::area<int>"
  std::string_view parameters;  // "(int, char) const"; empty when there is no list.
};

// Leaves out the return type, and notes such as "[clone .cold]".
SignatureParts split_signature(std::string_view signature);

}  // namespace cairn::symbols
