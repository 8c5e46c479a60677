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

void append_addr2line(Text& text, const Answer& answer, const AddressStyle& style);

// One line, always with every frame.
void append_json_line(Text& json, const Answer& answer, const AddressStyle& style);

}  // namespace cairn::report
