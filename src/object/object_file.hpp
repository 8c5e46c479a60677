// An executable, library or debug file, as sections and segments that do not depend on its word
// size. Opening one reads only its headers.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/address.hpp"
#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "base/result.hpp"

namespace cairn::object {

enum class Format : std::uint8_t { elf, pe };

enum class Compression : std::uint8_t { none, zlib, zstd, unsupported };

struct Section {
  std::string_view name;
  std::uint32_t type = 0;  // SHT_*
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  AddressRange addresses;  // Empty unless the section is loaded.
  bool executable = false;
  bool is_in_group = false;  // The linker keeps one of each such group, from any object file.
  Compression compression = Compression::none;
  Bytes stored;            // As in the file, less any compression header. Read it by SectionData.
  std::uint64_t size = 0;  // Of the contents, once inflated. 0 when the file holds none.
};

struct Segment {
  std::uint32_t type = 0;   // PT_*
  std::uint32_t flags = 0;  // PF_*
  AddressRange addresses;
  std::uint64_t file_offset = 0;
  std::uint64_t file_size = 0;
  std::uint64_t alignment = 0;
  Bytes stored;  // As much of it as the file holds.
};

// Addresses here are file addresses: what the linker chose, before any load bias.
struct ObjectFile {
  std::string_view path;
  Bytes bytes;
  Format format = Format::elf;
  std::uint16_t type = 0;         // ET_*
  std::uint16_t machine = 0;      // EM_*
  std::uint8_t address_size = 0;  // 4 or 8.
  std::uint64_t entry = 0;
  std::uint64_t image_base = 0;  // What PE's relative addresses count from.
  std::span<const Section> sections;
  std::span<const Segment> segments;
  Bytes build_id;  // Empty when there is none.

  // The first of that name or type whose contents are in this file, or null.
  const Section* section(std::string_view name) const;
  const Section* section_of_type(std::uint32_t section_type) const;
  const Segment* segment(std::uint32_t segment_type) const;

  // What the file holds from `address` to the end of its segment. Empty when it is not loaded.
  Bytes loaded_from(std::uint64_t address) const;
};

// Maps and parses a file. Every view lives as long as `arena`, and an error names the file.
Result<ObjectFile> open_object(std::string_view path, Arena& arena);

}  // namespace cairn::object
