// Loads a static executable as Linux would: its PT_LOAD segments, at the addresses that they name.
#include <elf.h>

#include <algorithm>
#include <tuple>

#include "base/failure.hpp"
#include "riscv/elf_details.hpp"
#include "riscv/load.hpp"

namespace cairn::riscv {
namespace {

constexpr std::uint64_t most_memory = std::uint64_t{1} << 30;

void check_runnable(const object::ObjectFile& file) {
  const Printable path = {file.path};
  if (file.format != object::Format::elf || file.machine != EM_RISCV)
    throw Failure(path, ": not a RISC-V executable");
  if (file.type != ET_EXEC || file.segment(PT_INTERP) != nullptr) {
    throw Failure(path, ": not a static executable; link it with -static");
  }
}

void load_segments(const object::ObjectFile& file, Image& image) {
  const Printable path = {file.path};
  std::uint64_t total = 0;
  for (const object::Segment& segment : file.segments) {
    if (segment.type != PT_LOAD || segment.addresses.empty()) continue;
    total += std::min(segment.addresses.size(), most_memory + 1);
    if (total > most_memory)
      throw Failure(path, ": its segments exceed the limit of ", most_memory >> 30, " GiB");
    const Bytes stored = segment.stored.first(
        std::min<std::uint64_t>(segment.stored.size(), segment.addresses.size()));
    image.segments.push_back({.addresses = segment.addresses,
                              .bytes = {stored.begin(), stored.end()},
                              .executable = (segment.flags & PF_X) != 0,
                              .writable = (segment.flags & PF_W) != 0});
  }
  std::ranges::sort(image.segments, {},
                    [](const Segment& segment) { return segment.addresses.begin; });
  for (const Segment& segment : image.segments) {
    if (segment.addresses.begin < image.heap_start) throw Failure(path, ": its segments overlap");
    image.heap_start = segment.addresses.end;
  }
  image.heap_start = round_up(image.heap_start, 4096);
  if (!image.holds_code(image.entry))
    throw Failure(path, ": its entry point, 0x", Hex{image.entry}, ", is not in its code");
}

// The C library finds its thread-local storage through the program headers, as loaded.
template <typename Header, typename ProgramHeader>
void find_program_headers(const object::ObjectFile& file, Image& image) {
  const auto header = load<Header>(file.bytes.data());
  image.program_header_size = header.e_phentsize;
  image.program_header_count = header.e_phnum;
  for (std::uint64_t index = 0; index < header.e_phnum; ++index) {
    const std::uint64_t offset = header.e_phoff + index * header.e_phentsize;
    if (!fits(offset, sizeof(ProgramHeader), file.bytes.size()))
      throw Failure(Printable{file.path}, ": the file is cut short");
    const auto segment = load<ProgramHeader>(file.bytes.data() + offset);
    if (segment.p_type != PT_LOAD || segment.p_filesz == 0) continue;
    if (!fits(segment.p_offset, segment.p_filesz, file.bytes.size()))
      throw Failure(Printable{file.path}, ": the file is cut short");
    if (header.e_phoff >= segment.p_offset &&
        header.e_phoff - segment.p_offset < segment.p_filesz) {
      image.program_headers = segment.p_vaddr + header.e_phoff - segment.p_offset;
    }
  }
}

void load_symbols(const object::SymbolTable& table, Image& image) {
  table.for_each_starting_with("", [&](const object::Symbol& symbol) {
    // "$x" and "$d" only mark where code and data begin.
    if (symbol.name.empty() || symbol.name[0] == '$') return;
    const bool is_code = symbol.kind != object::SymbolKind::data;
    image.symbols.push_back({.name = std::string(symbol.name),
                             .address = symbol.address,
                             .size = symbol.size,
                             .is_code = is_code,
                             .is_global = symbol.is_global,
                             .is_function = is_code && symbol.size != 0,
                             .is_internal = symbol.name.starts_with(".L")});
  });
  std::ranges::sort(image.symbols, {},
                    [](const Symbol& symbol) { return std::tie(symbol.address, symbol.name); });
  if (const Symbol* main = image.find_symbol("main"); main != nullptr && main->is_code)
    image.main = main->address;
}

}  // namespace

Image load_elf(const std::string& path) {
  Image image = {
      .path = path, .platform = Platform::linux_elf, .elf = std::make_shared<ElfDetails>()};
  Arena& arena = image.elf->arena;
  const object::Module& module = *value_or_fail(object::open_module(arena.copy(path), arena));
  const object::ObjectFile& file = module.file;
  check_runnable(file);
  image.entry = file.entry;
  if (file.address_size == 8) {
    image.xlen = Xlen::rv64;
    find_program_headers<Elf64_Ehdr, Elf64_Phdr>(file, image);
  } else {
    find_program_headers<Elf32_Ehdr, Elf32_Phdr>(file, image);
  }
  load_segments(file, image);
  image.elf->symbolizer = symbols::Symbolizer::create(module, arena);
  if (image.elf->symbolizer == nullptr) throw Failure(out_of_memory);
  load_symbols(image.elf->symbolizer->symbol_table(), image);
  return image;
}

}  // namespace cairn::riscv
