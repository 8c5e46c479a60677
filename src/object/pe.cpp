#include "object/pe.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/cursor.hpp"

namespace cairn::object {
namespace {

using namespace std::string_view_literals;

struct CoffHeader {
  std::uint16_t machine;
  std::uint16_t section_count;
  std::uint32_t time;
  std::uint32_t symbols_offset;
  std::uint32_t symbol_count;
  std::uint16_t optional_size;
  std::uint16_t characteristics;
};

struct SectionHeader {
  std::array<char, 8> name;
  std::uint32_t loaded_size;
  std::uint32_t address;
  std::uint32_t stored_size;
  std::uint32_t offset;
  std::array<std::uint32_t, 3> unused;
  std::uint32_t characteristics;
};

constexpr std::uint16_t wide_magic = 0x20b;
constexpr std::uint16_t narrow_magic = 0x10b;
constexpr std::uint16_t is_library = 0x2000;
constexpr std::uint32_t is_executable = 0x20000000;
constexpr std::uint32_t is_writable = 0x80000000;
constexpr std::uint16_t most_sections = 1024;  // Finding an address looks through them all.

// At the COFF header. Failed when there is none, as in a DOS program.
Cursor find_header(Bytes image) {
  Cursor cursor(image, Cursor(image, 0x3c).u32());
  if (cursor.chars(4) != "PE\0\0"sv) cursor.fail();
  return cursor;
}

std::uint16_t elf_machine(std::uint16_t machine) {
  switch (machine) {
    case 0x14c: return EM_386;
    case 0x8664: return EM_X86_64;
    case 0xaa64: return EM_AARCH64;
    case 0x1c0:
    case 0x1c2:
    case 0x1c4: return EM_ARM;
    case 0x200: return EM_IA_64;
    case 0x5032:
    case 0x5064: return EM_RISCV;
    default: return EM_NONE;
  }
}

// MinGW writes "/4" for a name at offset 4 among the symbols' names, as ".debug_info" is too long.
std::string_view section_name(std::string_view field, Bytes names) {
  field = field.substr(0, field.find('\0'));
  if (!field.starts_with('/')) return field;
  std::uint32_t offset = 0;
  std::from_chars(field.begin() + 1, field.end(), offset);
  const std::string_view name = string_in(names, offset);
  return name.empty() ? field : name;
}

Error truncated(std::string_view part, std::uint64_t offset) {
  return {.cause = "is truncated or damaged: a part of it lies past its end",
          .part = part,
          .offset = offset};
}

Result<ObjectFile> read_sections(Cursor table, std::uint16_t count, ObjectFile file, Arena& arena) {
  const std::span<Section> sections = arena.array<Section>(count);
  const std::span<Segment> segments = arena.array<Segment>(count);
  if (arena.exhausted()) return out_of_memory;
  const Bytes names = coff_symbols(file.bytes).names;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view name = section_name(Cursor(table).chars(8), names);
    const auto header = table.read<SectionHeader>();
    if (table.failed()) return truncated("section table", table.offset());

    // The stored size is rounded up, and old linkers left the loaded size 0.
    const std::uint32_t size = header.loaded_size != 0 ? header.loaded_size : header.stored_size;
    Cursor contents(file.bytes, header.offset);
    const Bytes stored =
        contents.bytes(header.offset != 0 ? std::min(size, header.stored_size) : 0);
    const bool executable = (header.characteristics & is_executable) != 0;
    if (contents.failed() && header.stored_size != 0) return truncated(name, header.offset);

    const std::uint64_t begin = file.image_base + header.address;
    sections[index] = {
        .name = name,
        .type = static_cast<std::uint32_t>(stored.empty() ? SHT_NOBITS : SHT_PROGBITS),
        .addresses = {.begin = begin, .end = begin + size},
        .executable = executable,
        .stored = stored,
        .size = stored.size()};
    const bool writable = (header.characteristics & is_writable) != 0;
    segments[index] = {.type = PT_LOAD,
                       .flags = PF_R | (executable ? PF_X : 0U) | (writable ? PF_W : 0U),
                       .addresses = sections[index].addresses,
                       .file_offset = header.offset,
                       .alignment = 1,
                       .stored = stored};
  }
  file.sections = sections;
  file.segments = segments;
  return file;
}

Result<ObjectFile> read_image(Bytes bytes, Arena& arena) {
  Cursor cursor = find_header(bytes);
  if (cursor.failed()) return Error{"is a DOS program or is damaged: it has no PE header"};
  const auto header = cursor.read<CoffHeader>();
  // The section table may overlap the optional header, whose stated size only says where it is.
  Cursor optional = cursor;
  cursor.skip(header.optional_size);
  const std::uint16_t magic = optional.u16();
  optional.skip(14);
  const std::uint32_t entry = optional.u32();
  optional.skip(magic == wide_magic ? 4 : 8);
  const std::uint8_t address_size = magic == wide_magic ? 8 : 4;
  const std::uint64_t base = optional.sized(address_size);
  if (optional.failed() || cursor.failed()) return truncated("PE header", optional.offset());
  if ((magic != wide_magic && magic != narrow_magic) || base > UINT64_MAX - (1ULL << 33)) {
    return Error{"has a damaged PE header"};
  }
  if (header.section_count > most_sections) return Error{"has more than 1024 sections"};

  ObjectFile file;
  file.bytes = bytes;
  file.format = Format::pe;
  file.type = (header.characteristics & is_library) != 0 ? ET_DYN : ET_EXEC;
  file.machine = elf_machine(header.machine);
  file.address_size = address_size;
  file.image_base = base;
  file.entry = entry != 0 ? base + entry : 0;
  return read_sections(cursor, header.section_count, file, arena);
}

}  // namespace

Result<ObjectFile> parse_pe(Bytes bytes, std::string_view path, Arena& arena) {
  path = arena.copy(path);
  Result<ObjectFile> file = read_image(bytes, arena);
  if (!file) return file.error().in_file(path);
  file->path = path;
  return file;
}

AddressRange pe_directory(const ObjectFile& file, PeDirectory directory) {
  if (file.format != Format::pe) return {};
  Cursor cursor = find_header(file.bytes);
  cursor.skip(sizeof(CoffHeader) + (file.address_size == 8 ? 108 : 92));
  const auto index = static_cast<std::uint32_t>(directory);
  if (index >= cursor.u32()) return {};
  cursor.skip(index * 8);
  const std::uint32_t address = cursor.u32();
  const std::uint32_t size = cursor.u32();
  if (address == 0) return {};
  return {.begin = file.image_base + address, .end = file.image_base + address + size};
}

CoffSymbols coff_symbols(Bytes image) {
  const auto header = find_header(image).read<CoffHeader>();
  if (header.symbols_offset == 0) return {};
  Cursor cursor(image, header.symbols_offset);
  const Bytes records = cursor.bytes(header.symbol_count * std::uint64_t{18});
  return {.records = records, .names = cursor.bytes(Cursor(cursor).u32())};
}

}  // namespace cairn::object
