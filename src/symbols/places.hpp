// The reverse of symbolizing: from a function's name, or a file and line, to the addresses at
// which a debugger would stop.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "symbols/symbolizer.hpp"

namespace cairn::symbols {

struct Place {
  std::uint64_t address = 0;  // A file address.

  // How many inlined calls begin right at `address`, inside the function or line that was asked
  // for. They have not run yet, so a debugger leaves those innermost frames out.
  std::uint32_t unentered_calls = 0;

  // `address` is a GNU ifunc's resolver, and the place meant is the address that it returns.
  bool is_resolver = false;

  // Optimised code begins several statements at one address, and a look-up gives only the last.
  // When that one is in another file, these name the statement that was asked for.
  std::string_view file;
  std::uint32_t line = 0;

  // When `address` is just past a function's prologue: where that function is entered.
  std::uint64_t entry = 0;
};

enum class Search : std::uint8_t {
  symbols,     // Cheap, but blind to inlined copies of a function.
  everything,  // Reads the module's DWARF from end to end.
};

// Each copy of each function that `name` matches, past its prologue. "area" matches every function
// of that name, "Circle::area" those whose qualified name ends so, "area(int)" one overload, and
// a mangled name itself. Template arguments may be left out.
std::span<Place> find_function(Symbolizer& symbolizer, std::string_view name, Search search,
                               Arena& arena);

struct LinePlaces {
  bool file_is_known = false;
  std::uint32_t line = 0;  // The line asked for, or else the next one that has code; 0 for none.
  std::span<Place> places;
};

// Where a line begins, once in each function and inlined copy. `file` is a whole path or its
// last components.
LinePlaces find_line(Symbolizer& symbolizer, std::string_view file, std::uint32_t line,
                     Arena& arena);

// All the code of a line, in order of address. Ranges that touch are joined.
std::span<AddressRange> find_line_ranges(Symbolizer& symbolizer, std::string_view file,
                                         std::uint32_t line, Arena& arena);

// For suggesting near misses: qualified function names, and source paths. Both may repeat.
std::span<std::string_view> list_functions(Symbolizer& symbolizer, Arena& arena);
std::span<std::string_view> list_source_files(Symbolizer& symbolizer, Arena& arena);

}  // namespace cairn::symbols
