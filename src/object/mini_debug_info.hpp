// Fedora and Android keep a stripped file's function names in .gnu_debugdata: a small ELF file,
// compressed by xz, with the symbols that .dynsym lacks (GDB manual, "MiniDebugInfo").
#pragma once

#include <optional>

#include "object/object_file.hpp"

namespace cairn::object {

// That file, with the symbols of .dynsym added to its own. Nothing when there is none to be read.
std::optional<ObjectFile> open_mini_debug_info(const ObjectFile& file, Arena& arena);

}  // namespace cairn::object
