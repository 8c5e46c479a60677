#include "object/elf.hpp"

#include <elf.h>

#include <algorithm>

namespace cairn::object {
namespace {

using namespace std::string_view_literals;

struct Elf32 {
  using Header = Elf32_Ehdr;
  using SectionHeader = Elf32_Shdr;
  using SegmentHeader = Elf32_Phdr;
  using CompressionHeader = Elf32_Chdr;
};

struct Elf64 {
  using Header = Elf64_Ehdr;
  using SectionHeader = Elf64_Shdr;
  using SegmentHeader = Elf64_Phdr;
  using CompressionHeader = Elf64_Chdr;
};

Error truncated(std::string_view part, std::uint64_t offset) {
  return {.cause = "is truncated or damaged: a part of it lies past its end",
          .part = part,
          .offset = offset};
}

Compression compression_of(std::uint32_t type) {
  constexpr std::uint32_t zstd = 2;  // ELFCOMPRESS_ZSTD, which glibc names from 2.37.
  if (type == zstd) return Compression::zstd;
  return type == ELFCOMPRESS_ZLIB ? Compression::zlib : Compression::unsupported;
}

// Before SHF_COMPRESSED, GNU tools renamed ".debug_x" to ".zdebug_x" and began it with "ZLIB"
// and a big-endian size.
void read_gnu_compression(Section& section, Arena& arena) {
  Cursor contents(section.stored);
  if (contents.chars(4) != "ZLIB") return;
  section.size = __builtin_bswap64(contents.u64());
  section.stored = contents.bytes(contents.remaining());
  section.compression = Compression::zlib;
  const std::span<char> name = arena.copy_array<char>(section.name.substr(1));
  if (name.empty()) return;
  name[0] = '.';
  section.name = {name.data(), name.size()};
}

template <typename Elf>
Result<Section> read_section(const typename Elf::SectionHeader& header, Bytes file, Bytes names,
                             Arena& arena) {
  Section section;
  section.name = string_in(names, header.sh_name);
  section.type = header.sh_type;
  section.link = header.sh_link;
  section.info = header.sh_info;
  section.is_in_group = (header.sh_flags & SHF_GROUP) != 0;
  section.executable = (header.sh_flags & SHF_EXECINSTR) != 0;
  if ((header.sh_flags & SHF_ALLOC) != 0) {
    section.addresses = {.begin = header.sh_addr,
                         .end = std::uint64_t{header.sh_addr} + header.sh_size};
  }
  if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL) return section;

  Cursor contents = Cursor(file, header.sh_offset).split(header.sh_size);
  section.size = header.sh_size;
  if ((header.sh_flags & SHF_COMPRESSED) != 0) {
    const auto compression = contents.read<typename Elf::CompressionHeader>();
    section.size = compression.ch_size;
    section.compression = compression_of(compression.ch_type);
  }
  section.stored = contents.bytes(contents.remaining());
  if (contents.failed()) return truncated(section.name, header.sh_offset);
  if (section.name.starts_with(".zdebug_")) read_gnu_compression(section, arena);
  return section;
}

template <typename Elf>
Result<std::span<Section>> read_sections(const typename Elf::Header& header, Bytes file,
                                         Arena& arena) {
  using SectionHeader = typename Elf::SectionHeader;
  // gcore's sections repeat its segments, and come last, where a truncated core has lost them.
  if (header.e_shoff == 0 || header.e_type == ET_CORE) return std::span<Section>{};
  if (header.e_shentsize != sizeof(SectionHeader)) return Error{"has a damaged ELF header"};
  const auto entry = [&](std::uint64_t index) {
    return Cursor(file, header.e_shoff + index * sizeof(SectionHeader)).read<SectionHeader>();
  };

  // Counts too large for the header are kept in the first, otherwise empty, entry.
  const std::uint64_t count = header.e_shnum != 0 ? header.e_shnum : entry(0).sh_size;
  const std::uint64_t names_index =
      header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : entry(0).sh_link;
  if (count == 0 || count > file.size() ||
      !fits(header.e_shoff, count * sizeof(SectionHeader), file.size())) {
    return truncated("section table", header.e_shoff);
  }
  if (names_index >= count) return Error{"has a damaged ELF header"};
  const SectionHeader names_header = entry(names_index);
  if (!fits(names_header.sh_offset, names_header.sh_size, file.size())) {
    return truncated("section names", names_header.sh_offset);
  }
  const Bytes names = file.subspan(names_header.sh_offset, names_header.sh_size);

  const std::span<Section> sections = arena.array<Section>(count);
  for (std::size_t index = 0; index < sections.size(); ++index) {
    const Result<Section> section = read_section<Elf>(entry(index), file, names, arena);
    if (!section) return section.error();
    sections[index] = *section;
  }
  return sections;
}

template <typename Elf>
Result<std::span<Segment>> read_segments(const typename Elf::Header& header, Bytes file,
                                         Arena& arena) {
  using SegmentHeader = typename Elf::SegmentHeader;
  if (header.e_phnum == 0) return std::span<Segment>{};
  if (header.e_phentsize != sizeof(SegmentHeader)) return Error{"has a damaged ELF header"};
  const std::uint64_t count =
      header.e_phnum != PN_XNUM
          ? header.e_phnum
          : Cursor(file, header.e_shoff).template read<typename Elf::SectionHeader>().sh_info;
  Cursor table = Cursor(file, header.e_phoff).split(count * sizeof(SegmentHeader));
  if (table.failed()) return truncated("segment table", header.e_phoff);

  const std::span<Segment> segments = arena.array<Segment>(count);
  for (Segment& segment : segments) {
    const auto entry = table.read<SegmentHeader>();
    // A debug file keeps the headers of segments whose contents it leaves out.
    Cursor contents(file, entry.p_offset);
    segment = {
        .type = entry.p_type,
        .flags = entry.p_flags,
        .addresses = {.begin = entry.p_vaddr, .end = std::uint64_t{entry.p_vaddr} + entry.p_memsz},
        .file_offset = entry.p_offset,
        .file_size = entry.p_filesz,
        .alignment = entry.p_align,
        .stored = contents.bytes(std::min<std::uint64_t>(entry.p_filesz, contents.remaining()))};
  }
  return segments;
}

// Sections come first, as the segment offsets of a debug file are those of the original.
Bytes build_id_of(const ObjectFile& file) {
  if (const Section* notes = file.section(".note.gnu.build-id")) {
    return find_build_id(Cursor(notes->stored), 4);
  }
  for (const Segment& segment : file.segments) {
    if (segment.type != PT_NOTE) continue;
    const Bytes id = find_build_id(Cursor(segment.stored), segment.alignment);
    if (!id.empty()) return id;
  }
  return {};
}

template <typename Elf>
Result<ObjectFile> read_file(Bytes bytes, Arena& arena) {
  if (bytes.size() < sizeof(typename Elf::Header)) return truncated("ELF header", 0);
  const auto header = load<typename Elf::Header>(bytes.data());
  const auto sections = read_sections<Elf>(header, bytes, arena);
  if (!sections) return sections.error();
  const auto segments = read_segments<Elf>(header, bytes, arena);
  if (!segments) return segments.error();
  if (arena.exhausted()) return out_of_memory;

  ObjectFile file;
  file.bytes = bytes;
  file.type = header.e_type;
  file.machine = header.e_machine;
  file.address_size = sizeof header.e_entry;
  file.entry = header.e_entry;
  file.sections = *sections;
  file.segments = *segments;
  file.build_id = build_id_of(file);
  return file;
}

Result<ObjectFile> read_any_class(Bytes bytes, Arena& arena) {
  if (bytes.size() < EI_NIDENT) return truncated("ELF header", 0);
  if (bytes[EI_DATA] == ELFDATA2MSB) {
    return Error{"is a big-endian ELF file; Cairn reads only little-endian ones"};
  }
  if (bytes[EI_DATA] == ELFDATA2LSB) {
    if (bytes[EI_CLASS] == ELFCLASS32) return read_file<Elf32>(bytes, arena);
    if (bytes[EI_CLASS] == ELFCLASS64) return read_file<Elf64>(bytes, arena);
  }
  return Error{"has a damaged ELF header"};
}

}  // namespace

Result<ObjectFile> parse_elf(Bytes bytes, std::string_view path, Arena& arena) {
  path = arena.copy(path);
  Result<ObjectFile> file = read_any_class(bytes, arena);
  if (!file) return file.error().in_file(path);
  file->path = path;
  return file;
}

Note read_note(Cursor& notes, std::uint64_t alignment) {
  alignment = alignment == 8 ? 8 : 4;
  const std::uint32_t owner_size = notes.u32();
  const std::uint32_t payload_size = notes.u32();
  Note note{.type = notes.u32(), .owner = notes.chars(owner_size)};
  notes.align_to(alignment);
  note.payload = notes.bytes(payload_size);
  notes.align_to(alignment);
  return note;
}

Bytes find_build_id(Cursor notes, std::uint64_t alignment) {
  while (!notes.at_end()) {
    const Note note = read_note(notes, alignment);
    if (note.owner == "GNU\0"sv && note.type == NT_GNU_BUILD_ID) return note.payload;
  }
  return {};
}

}  // namespace cairn::object
