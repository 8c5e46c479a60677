// What a file's tables say about its code before any of it is decoded. Stripping leaves all of
// these, as the loader and the unwinder need them.
#pragma once

#include <cstdint>
#include <vector>

#include "flow/code.hpp"
#include "object/pe_tables.hpp"

namespace cairn::recognize {

using UnwindRow = object::PeUnwindRow;

struct Pointer {
  std::uint64_t place = 0;
  std::uint64_t target = 0;
  bool may_be_case = false;  // It is in the table of a switch.
};

struct Landmarks {
  std::vector<std::uint64_t> entries;  // Functions that the system calls.
  std::vector<std::uint64_t> exports;  // Some are data, where a linker has merged that with code.
  std::vector<UnwindRow> unwind_rows;  // From .pdata or .eh_frame, in order of address.
  std::vector<Pointer> pointers;       // Into code, in order of place.
  bool are_pointers_certain = false;   // They are relocations, not numbers that look right.
  bool has_data_in_code = false;       // The linker has merged the constants with the code.
};

Landmarks find_landmarks(const flow::Code& code);

// Throws a Failure when the code that matters cannot be read: the file is packed, or is .NET.
void refuse_unreadable(const flow::Code& code);

}  // namespace cairn::recognize
