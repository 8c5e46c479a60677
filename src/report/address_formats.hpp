// What `cairn symbolize` prints for one address.
#pragma once

#include "report/address_batch.hpp"

namespace cairn::report {

// GNU addr2line's flags.
struct AddressStyle {
  bool address = false;
  bool functions = false;
  bool inlines = false;
  bool demangle = false;
  bool pretty = false;
  bool base_names = false;
};

// `asked` is the address as it was given, which may count from a section.
void append_addr2line(Text& text, std::uint64_t asked, const Answer& answer,
                      const AddressStyle& style);

// One line, always with every frame.
void append_json_line(Text& json, std::uint64_t asked, const Answer& answer,
                      const AddressStyle& style);

// Without DWARF, a symbol table may still say which file a local function came from.
std::string_view file_of(const dwarf::Call& call, const Answer& answer);

inline Printable or_unknown(std::string_view text) { return {text.empty() ? "??" : text}; }

}  // namespace cairn::report
