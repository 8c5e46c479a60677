// Windows programs and libraries (Microsoft, "PE Format"): a DOS stub that points to a COFF header,
// then an "optional" header, then the sections. PE32 and PE32+ differ in the width of a few fields.
//
// The file counts addresses from where it is loaded (an RVA). Here they are file addresses, from
// the base that it prefers, as in its DWARF and in every disassembler. Its type, machine and
// sections are given ELF's numbers, and each section is also a loaded segment.
#pragma once

#include <cstdint>
#include <string_view>

#include "object/object_file.hpp"

namespace cairn::object {

Result<ObjectFile> parse_pe(Bytes bytes, std::string_view path, Arena& arena);

// The tables that the optional header locates.
enum class PeDirectory : std::uint8_t {
  exports = 0,
  imports = 1,
  unwind = 3,
  relocations = 5,
  thread_storage = 9,
  load_configuration = 10,
  delayed_imports = 13,
  managed_code = 14,
};

// Empty when the file has none.
AddressRange pe_directory(const ObjectFile& file, PeDirectory directory);

struct CoffSymbols {
  Bytes records;  // 18 bytes each. Microsoft's linker leaves none in an image; MinGW's does.
  Bytes names;    // Those longer than 8 characters, sections' too.
};

CoffSymbols coff_symbols(Bytes image);

}  // namespace cairn::object
