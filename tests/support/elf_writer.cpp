#include "support/elf_writer.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace cairn::testing {
namespace {

using namespace std::string_literals;

std::uint32_t size_of(const std::string& bytes) { return static_cast<std::uint32_t>(bytes.size()); }

// Appends to a string table, and gives the offset.
std::uint32_t add_string(std::string& table, const std::string& text) {
  const std::uint32_t offset = size_of(table);
  table += text + '\0';
  return offset;
}

template <typename Entry>
std::string symbol_entry(const ElfWriter::Symbol& symbol, std::uint32_t name) {
  Entry entry{};
  entry.st_name = name;
  entry.st_info = static_cast<std::uint8_t>(ELF64_ST_INFO(symbol.binding, symbol.type));
  entry.st_shndx = symbol.section;
  entry.st_value = symbol.address;
  entry.st_size = symbol.size;
  return bytes_of(entry);
}

template <typename Header, typename SectionHeader, typename SegmentHeader>
std::string write(const ElfWriter& file) {
  std::vector<ElfWriter::Section> sections = file.sections;
  sections.push_back({.name = ".shstrtab", .contents = "\0"s, .type = SHT_STRTAB});
  const auto segment_count = static_cast<std::uint16_t>(std::count_if(
      sections.begin(), sections.end(), [](const auto& it) { return it.segment != PT_NULL; }));
  const auto start =
      static_cast<std::uint32_t>(sizeof(Header) + segment_count * sizeof(SegmentHeader));

  std::string segment_table;
  std::string contents;
  std::string section_table = bytes_of(SectionHeader{});
  for (const ElfWriter::Section& section : sections) {
    const std::uint32_t name = add_string(sections.back().contents, section.name);
    const std::uint32_t offset = start + size_of(contents);
    const std::uint32_t size = size_of(section.contents);
    if (section.type != SHT_NOBITS) contents += section.contents;
    section_table += bytes_of(SectionHeader{.sh_name = name,
                                            .sh_type = section.type,
                                            .sh_flags = section.flags,
                                            .sh_addr = section.address,
                                            .sh_offset = offset,
                                            .sh_size = size,
                                            .sh_link = section.link});
    if (section.segment == PT_NULL) continue;
    segment_table += bytes_of(SegmentHeader{.p_type = section.segment,
                                            .p_offset = offset,
                                            .p_vaddr = section.address,
                                            .p_filesz = section.type == SHT_NOBITS ? 0 : size,
                                            .p_memsz = size,
                                            .p_align = 4});
  }

  const std::uint8_t file_class = file.address_size == 8 ? ELFCLASS64 : ELFCLASS32;
  const Header header{.e_ident = {ELFMAG0, 'E', 'L', 'F', file_class, ELFDATA2LSB, EV_CURRENT},
                      .e_type = file.type,
                      .e_machine = file.machine,
                      .e_version = EV_CURRENT,
                      .e_entry = file.entry,
                      .e_phoff = sizeof(Header),
                      .e_shoff = start + size_of(contents),
                      .e_ehsize = sizeof(Header),
                      .e_phentsize = sizeof(SegmentHeader),
                      .e_phnum = segment_count,
                      .e_shentsize = sizeof(SectionHeader),
                      .e_shnum = static_cast<std::uint16_t>(sections.size() + 1),
                      .e_shstrndx = static_cast<std::uint16_t>(sections.size())};
  return bytes_of(header) + segment_table + contents + section_table;
}

}  // namespace

std::string elf_note(const std::string& owner, std::uint32_t type, const std::string& payload) {
  const auto padded = [](std::string text) {
    text.resize(round_up(text.size(), 4));
    return text;
  };
  return bytes_of(Elf64_Nhdr{size_of(owner) + 1, size_of(payload), type}) + padded(owner + '\0') +
         padded(payload);
}

void ElfWriter::add_symbols(const std::vector<Symbol>& symbols, std::uint32_t table_type) {
  const auto entry_of = address_size == 8 ? symbol_entry<Elf64_Sym> : symbol_entry<Elf32_Sym>;
  std::string names = "\0"s;
  std::string table = entry_of({.type = STT_NOTYPE, .binding = STB_LOCAL, .section = SHN_UNDEF}, 0);
  for (const Symbol& symbol : symbols) table += entry_of(symbol, add_string(names, symbol.name));

  const bool is_dynamic = table_type == SHT_DYNSYM;
  sections.push_back(
      {.name = is_dynamic ? ".dynstr" : ".strtab", .contents = names, .type = SHT_STRTAB});
  sections.push_back({.name = is_dynamic ? ".dynsym" : ".symtab",
                      .contents = table,
                      .type = table_type,
                      .link = static_cast<std::uint32_t>(sections.size())});
}

void ElfWriter::add_compressed(const std::string& name, const std::string& stream,
                               std::uint64_t size, std::uint32_t method) {
  const std::string header =
      address_size == 8
          ? bytes_of(Elf64_Chdr{.ch_type = method, .ch_size = size})
          : bytes_of(Elf32_Chdr{.ch_type = method, .ch_size = static_cast<std::uint32_t>(size)});
  sections.push_back({.name = name, .contents = header + stream, .flags = SHF_COMPRESSED});
}

void ElfWriter::add_build_id(const std::string& id) {
  sections.push_back({.name = ".note.gnu.build-id",
                      .contents = elf_note("GNU", NT_GNU_BUILD_ID, id),
                      .type = SHT_NOTE,
                      .segment = PT_NOTE});
}

std::string ElfWriter::bytes() const {
  return address_size == 8 ? write<Elf64_Ehdr, Elf64_Shdr, Elf64_Phdr>(*this)
                           : write<Elf32_Ehdr, Elf32_Shdr, Elf32_Phdr>(*this);
}

}  // namespace cairn::testing
