// ELF, as the System V gABI defines it: a header that locates two tables. Segments say what to
// load; sections name the parts, debug information among them. ELF32 and ELF64 differ only in
// the width and order of fields.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/cursor.hpp"
#include "object/object_file.hpp"

namespace cairn::object {

// Parses an image that is already in memory, such as the vDSO. `bytes` must outlive the result.
Result<ObjectFile> parse_elf(Bytes bytes, std::string_view path, Arena& arena);

// A type belongs to its owner: the same number means different things under "GNU" and "CORE".
struct Note {
  std::uint32_t type = 0;
  std::string_view owner;  // With its NUL.
  Bytes payload = {};
};

// Takes one from the front of `notes` (gABI, "Note Section").
Note read_note(Cursor& notes, std::uint64_t alignment);

// Finds the GNU build ID among notes. Empty when there is none.
Bytes find_build_id(Cursor notes, std::uint64_t alignment);

}  // namespace cairn::object
