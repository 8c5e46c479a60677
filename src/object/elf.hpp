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

// Finds the GNU build ID among notes (gABI, "Note Section"). Empty when there is none.
Bytes find_build_id(Cursor notes, std::uint64_t alignment);

}  // namespace cairn::object
