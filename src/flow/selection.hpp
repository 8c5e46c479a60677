// The code that someone means by FUNCTION, FILE:LINE or ADDRESS, for any machine.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "flow/listing.hpp"
#include "symbols/symbolizer.hpp"

namespace cairn::flow {

struct Selection {
  std::vector<Listing> functions = {};    // Whole, and perhaps still without instructions.
  std::vector<AddressRange> ranges = {};  // What of them was asked for, in order of address.

  // Set when a line was asked for, or an address that is on one.
  std::string file = {};
  std::uint32_t line = 0;
  std::optional<std::uint64_t> address = {};

  bool includes(std::uint64_t instruction) const;
};

// All of each function.
Selection select_whole(std::vector<Listing> functions);

// "0x401136", "401136" or "sub_401136". A name that could be a number, such as "add", is a name.
std::optional<std::uint64_t> parse_address(std::string_view text);

// Stands in for flow::function_at, for one who knows of functions that have no symbol.
using Finder = std::function<std::optional<Listing>(std::uint64_t address)>;

// What a program's table of lines has for one line.
struct LineCode {
  std::vector<AddressRange> ranges = {};  // In order of address.

  // These say why, when there are none.
  bool file_is_known = false;
  std::uint32_t next_line = 0;               // The first from there on that has a place, or 0.
  std::vector<std::string_view> files = {};  // All of the program's.
};

// Throws a Failure when the line has no code.
Selection select_line(const std::string& file, std::uint32_t line, const LineCode& code,
                      const Finder& find);

// An address selects its line, or with no line its function. An inlined function selects its
// copies. Throws a Failure that says what is missing, and what may have been meant.
Selection select(symbols::Symbolizer& symbolizer, const std::string& what,
                 const Finder& finder = {});

}  // namespace cairn::flow
