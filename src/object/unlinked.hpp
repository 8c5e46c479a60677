// An object file or a kernel module (ET_REL) has not been through the linker: every section starts
// at 0, and its DWARF has holes that relocations fill (gABI, "Relocation").
#pragma once

#include "object/object_file.hpp"

namespace cairn::object {

// The file as if it were linked alone: sections follow one another from address 0, code first,
// and symbols and debug information refer to those addresses. The code itself is left as it is.
Result<ObjectFile> lay_out(const ObjectFile& file, Arena& arena);

}  // namespace cairn::object
