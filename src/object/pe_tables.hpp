// The tables of a PE file (Microsoft, "PE Format", "Special Sections"). Each reader gives what is
// intact, no more entries than the file has room for, and nothing for a file that is not PE.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "object/object_file.hpp"

namespace cairn::object {

struct PeExport {
  std::uint64_t address = 0;
  std::string_view name = {};  // Empty when it has only an ordinal.
};

// Once for each name. Those forwarded to another library are left out.
std::span<PeExport> pe_exports(const ObjectFile& file, Arena& arena);

struct PeImport {
  std::uint64_t slot = 0;  // Where the loader writes its address.
  std::string_view library = {};
  std::string_view name = {};  // Empty when it is asked for by ordinal.
  std::uint16_t ordinal = 0;
};

// Those loaded on first use too.
std::span<PeImport> pe_imports(const ObjectFile& file, Arena& arena);

// The places that hold an absolute address, which the loader adjusts when it moves the file.
std::span<std::uint64_t> pe_relocations(const ObjectFile& file, Arena& arena);

// x64's table for unwinding has a row for each function that makes a frame.
struct PeUnwindRow {
  AddressRange code;
  enum class Kind : std::uint8_t {
    function,
    continuation,  // Microsoft starts a new row wherever a function saves more registers.
    cold_part,     // GCC moved it out of a function, inside whose frame it runs.
  } kind = Kind::function;
};

std::span<PeUnwindRow> pe_unwind_rows(const ObjectFile& file, Arena& arena);

// The functions that Control Flow Guard lets a pointer call, and 32-bit exception handlers.
std::span<std::uint64_t> pe_guarded_functions(const ObjectFile& file, Arena& arena);

}  // namespace cairn::object
