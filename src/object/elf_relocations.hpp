// The relocations that an ELF file leaves to the loader (gABI, "Relocation"): places in its data
// that get the address of a symbol, or of something in the file itself once that has been placed.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "object/object_file.hpp"

namespace cairn::object {

struct Relocation {
  std::uint64_t place = 0;
  std::uint32_t type = 0;  // R_*
  std::string_view symbol = {};
  std::uint64_t value = 0;  // The symbol's address; with no symbol, the addend.
};

// A symbol that the file does not define has the value 0.
std::span<Relocation> elf_relocations(const ObjectFile& file, Arena& arena);

// The value of a DT_* entry of the dynamic segment, or 0.
std::uint64_t dynamic_entry(const ObjectFile& file, std::uint64_t tag);

}  // namespace cairn::object
