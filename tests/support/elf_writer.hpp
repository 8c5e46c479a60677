// Writes ELF files byte by byte, so that a test can say exactly what is in one, faults included.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string>
#include <vector>

namespace cairn::testing {

// The bytes of a record, as a little-endian file holds them.
template <typename T>
std::string bytes_of(const T& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

// One note (gABI, "Note Section"). `owner` is given without its NUL.
std::string elf_note(const std::string& owner, std::uint32_t type, const std::string& payload);

// The file is laid out as: header, segment table, contents, section table.
struct ElfWriter {
  struct Section {
    std::string name;
    std::string contents;
    std::uint32_t type = SHT_PROGBITS;
    std::uint32_t flags = 0;
    std::uint32_t address = 0;
    std::uint32_t link = 0;
    std::uint32_t segment = PT_NULL;  // The type of a segment that holds just this section.
  };

  struct Symbol {
    std::string name;
    std::uint32_t address = 0;
    std::uint32_t size = 0;
    std::uint8_t type = STT_FUNC;
    std::uint8_t binding = STB_GLOBAL;
    std::uint16_t section = 1;
  };

  // Adds a table of `table_type`, SHT_SYMTAB or SHT_DYNSYM, and its strings.
  void add_symbols(const std::vector<Symbol>& symbols, std::uint32_t table_type = SHT_SYMTAB);

  // Adds `stream` after a header which says that it is `size` bytes, compressed by `method`.
  void add_compressed(const std::string& name, const std::string& stream, std::uint64_t size,
                      std::uint32_t method = ELFCOMPRESS_ZLIB);

  void add_build_id(const std::string& id);

  std::string bytes() const;

  std::uint8_t address_size = 8;
  std::uint16_t type = ET_DYN;
  std::uint16_t machine = EM_X86_64;
  std::uint32_t entry = 0;
  std::vector<Section> sections = {};  // The first gets index 1.
};

}  // namespace cairn::testing
