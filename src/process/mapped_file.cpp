#include "process/mapped_file.hpp"

#include <elf.h>

#include <algorithm>
#include <vector>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "object/elf.hpp"
#include "object/elf_relocations.hpp"

namespace cairn::process {
namespace {

using object::ObjectFile;
using object::Section;
using object::Segment;

// The table of sections is not loaded, so the header must not lead to it.
Result<ObjectFile> parse_loaded(std::span<std::uint8_t> image, std::string_view name,
                                Arena& arena) {
  if (image.size() >= sizeof(Elf64_Ehdr) && image[EI_CLASS] == ELFCLASS64) {
    std::fill_n(&image[offsetof(Elf64_Ehdr, e_shoff)], sizeof(Elf64_Off), 0);
  }
  return object::parse_elf(image, name, arena);
}

// Makes sections of what the dynamic segment locates, so that exported functions have names.
void add_exports(ObjectFile& file, std::uint64_t bias, Arena& arena) {
  // glibc's loader has added the bias to these; others do not.
  const auto table = [&](std::uint64_t tag) {
    const std::uint64_t address = object::dynamic_entry(file, tag);
    return address >= bias ? address - bias : address;
  };
  const std::uint64_t start = table(DT_SYMTAB);
  std::uint64_t size = file.loaded_from(start).size();
  for (const std::uint64_t tag : {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM}) {
    if (table(tag) > start) size = std::min(size, table(tag) - start);
  }
  if (start == 0) return;

  constexpr std::uint16_t names_index = 1;
  constexpr std::uint16_t code_index = 2;
  const std::span<std::uint8_t> entries = arena.copy_array(file.loaded_from(start).first(size));
  const std::span symbols(reinterpret_cast<Elf64_Sym*>(entries.data()),
                          entries.size() / sizeof(Elf64_Sym));
  for (Elf64_Sym& symbol : symbols) {
    if (symbol.st_shndx != SHN_UNDEF) symbol.st_shndx = symbol.st_size > 0 ? code_index : SHN_UNDEF;
  }
  std::vector<Section> sections = {
      {.type = SHT_DYNSYM, .link = names_index, .stored = entries, .size = entries.size()},
      {.type = SHT_STRTAB, .stored = file.loaded_from(table(DT_STRTAB))}};
  for (const Segment& segment : file.segments) {
    if ((segment.flags & PF_X) != 0 && segment.type == PT_LOAD) {
      sections.push_back({.addresses = segment.addresses, .executable = true});
    }
  }
  file.sections = arena.copy_array<Section>(sections);
}

// Puts the segments back where the file had them. `shortfall` is for one that cannot be read.
Result<MappedFile> rebuild(const Headers& headers, const Error& shortfall, Memory& memory,
                           Arena& arena) {
  constexpr std::uint64_t largest = std::uint64_t{1} << 30;
  const Segment* first = headers.file.segment(PT_LOAD);
  if (first == nullptr || headers.file.address_size != 8) return shortfall;
  const std::uint64_t bias = headers.address - (first->addresses.begin - first->file_offset);
  std::uint64_t size = headers.file.bytes.size();
  for (const Segment& segment : headers.file.segments) {
    if (!fits(segment.file_offset, segment.file_size, largest)) return shortfall;
    size = std::max(size, segment.file_offset + segment.file_size);
  }
  const std::span<std::uint8_t> image = arena.array<std::uint8_t>(size);
  if (image.empty()) return out_of_memory;
  std::ranges::copy(headers.file.bytes, image.begin());

  bool is_whole = true;
  for (const Segment& segment : headers.file.segments) {
    if (segment.type != PT_LOAD) continue;
    is_whole &= memory.read(segment.addresses.begin + bias,
                            image.subspan(segment.file_offset, segment.file_size));
  }
  Result<ObjectFile> file = parse_loaded(image, headers.file.path, arena);
  if (!file) return shortfall;
  add_exports(*file, bias, arena);
  return MappedFile{.file = *file, .shortfall = is_whole ? std::nullopt : std::optional(shortfall)};
}

// Fedora links each program under its build ID.
std::string link_for(Bytes id) {
  std::string path = concatenate("/usr/lib/.build-id/", Hex{.value = id[0], .width = 2}, '/');
  for (const std::uint8_t byte : id.subspan(1)) path += concatenate(Hex{.value = byte, .width = 2});
  return path;
}

}  // namespace

std::optional<Headers> read_headers(const Mapping& part, std::span<const Mapping> mappings,
                                    Memory& memory, Arena& arena) {
  constexpr std::size_t page_size = 4096;
  // With lld, a small file's later segments are mapped from offset 0 as well.
  const Mapping* first = nullptr;
  for (const Mapping* it = &part; it->name == part.name || it->name.empty(); --it) {
    if (it->name == part.name && it->file_offset == 0) {
      first = it;
    } else if (first != nullptr && it->name == part.name) {
      break;
    }
    if (it == mappings.data()) break;
  }
  const std::span<std::uint8_t> page = arena.array<std::uint8_t>(page_size);
  if (first == nullptr || !memory.read(first->addresses.begin, page)) return {};
  if (!as_text(page).starts_with(ELFMAG)) return {};
  const Result<ObjectFile> file = parse_loaded(page, part.name, arena);
  if (!file) return {};
  return Headers{.file = *file, .address = first->addresses.begin};
}

bool is_same_build(const ObjectFile& file, const ObjectFile& headers) {
  if (!headers.build_id.empty()) return as_text(file.build_id) == as_text(headers.build_id);
  return std::ranges::equal(file.segments, headers.segments, {}, &Segment::addresses,
                            &Segment::addresses);
}

Result<MappedFile> open_mapped_file(const Mapping& code, std::span<const Mapping> mappings,
                                    Memory& memory, const FileSearch& search, Arena& arena) {
  const std::optional<Headers> headers = read_headers(code, mappings, memory, arena);
  const Result<ObjectFile> named = object::open_object(code.source, arena);
  if (named && (!headers || is_same_build(*named, headers->file))) return MappedFile{*named};
  if (!headers) return named.error();

  const auto try_path = [&](const std::string& path) -> std::optional<MappedFile> {
    const Result<ObjectFile> file = object::open_object(path, arena);
    if (!file || !is_same_build(*file, headers->file)) return {};
    return MappedFile{*file};
  };
  const Bytes id = headers->file.build_id;
  if (!id.empty()) {
    for (const std::string& path : {concatenate(search.root, '/', base_name(code.name)), code.name,
                                    search.root + link_for(id)}) {
      if (const std::optional<MappedFile> found = try_path(path)) return *found;
    }
    if (const auto found = search.fetch ? try_path(search.fetch(id)) : std::nullopt) return *found;
  }
  const Error stale{.cause = id.empty() ? "ignored: its segments are those of another build"
                                        : "ignored: its build ID is that of another build",
                    .file = arena.copy(code.source)};
  return rebuild(*headers, named ? stale : named.error(), memory, arena);
}

}  // namespace cairn::process
