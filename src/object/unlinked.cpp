#include "object/unlinked.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

#include "base/cursor.hpp"
#include "object/section_data.hpp"

namespace cairn::object {
namespace {

enum class Operation : std::uint8_t { set, add, subtract };

// The relocations that debug information uses, from each machine's psABI. Others, such as those of
// thread-local variables, are left unfilled. A machine's rows stand together.
struct Kind {
  static constexpr std::uint8_t leb128 = 0;

  std::uint16_t machine;
  std::uint32_t type;
  std::uint8_t bits;
  Operation operation = Operation::set;
};

constexpr auto kinds = std::to_array<Kind>({
    {EM_X86_64, R_X86_64_32, 32},
    {EM_X86_64, R_X86_64_64, 64},
    {EM_386, R_386_32, 32},
    {EM_AARCH64, R_AARCH64_ABS32, 32},
    {EM_AARCH64, R_AARCH64_ABS64, 64},
    {EM_ARM, R_ARM_ABS32, 32},
    {EM_PPC64, R_PPC64_ADDR32, 32},
    {EM_PPC64, R_PPC64_ADDR64, 64},
    // RISC-V's linker shortens code, so even a distance within a function is a pair of these.
    {EM_RISCV, R_RISCV_32, 32},
    {EM_RISCV, R_RISCV_64, 64},
    {EM_RISCV, R_RISCV_ADD8, 8, Operation::add},
    {EM_RISCV, R_RISCV_ADD16, 16, Operation::add},
    {EM_RISCV, R_RISCV_ADD32, 32, Operation::add},
    {EM_RISCV, R_RISCV_ADD64, 64, Operation::add},
    {EM_RISCV, R_RISCV_SUB6, 6, Operation::subtract},
    {EM_RISCV, R_RISCV_SUB8, 8, Operation::subtract},
    {EM_RISCV, R_RISCV_SUB16, 16, Operation::subtract},
    {EM_RISCV, R_RISCV_SUB32, 32, Operation::subtract},
    {EM_RISCV, R_RISCV_SUB64, 64, Operation::subtract},
    {EM_RISCV, R_RISCV_SET6, 6},
    {EM_RISCV, R_RISCV_SET8, 8},
    {EM_RISCV, R_RISCV_SET16, 16},
    {EM_RISCV, R_RISCV_SET32, 32},
    {EM_RISCV, 60, Kind::leb128},                       // R_RISCV_SET_ULEB128
    {EM_RISCV, 61, Kind::leb128, Operation::subtract},  // R_RISCV_SUB_ULEB128
});

// Without an addend in the relocation, what the place holds is the addend.
void fill(std::span<std::uint8_t> place, const Kind& kind, std::uint64_t value, bool has_addend) {
  Cursor cursor(place);
  const std::uint64_t old =
      kind.bits == Kind::leb128 ? cursor.uleb() : cursor.sized((kind.bits + 7U) / 8);
  if (cursor.failed()) return;
  if (kind.operation == Operation::subtract) value = 0 - value;
  if (kind.operation != Operation::set || !has_addend) value += old;

  if (kind.bits == Kind::leb128) {
    for (std::uint8_t& byte : place.first(cursor.offset())) {
      byte = static_cast<std::uint8_t>((byte & 0x80U) | (std::exchange(value, value >> 7) & 0x7f));
    }
  } else {
    const std::uint64_t mask = UINT64_MAX >> (64 - kind.bits);
    value = (old & ~mask) | (value & mask);
    std::memcpy(place.data(), &value, cursor.offset());
  }
}

template <typename Symbol>
class Linker {
 public:
  Linker(const ObjectFile& file, Arena& arena)
      : file_(&file), arena_(&arena), sections_(arena.copy_array(file.sections)) {}

  Result<ObjectFile> link() {
    place_sections();
    place_symbols();
    for (const Section& table : file_->sections) {
      if ((table.type != SHT_RELA && table.type != SHT_REL) || table.info >= sections_.size()) {
        continue;
      }
      Section& target = sections_[table.info];
      // A section has one table at most, and so is copied once.
      const bool is_untouched = target.stored.data() == file_->sections[table.info].stored.data();
      if (!target.name.starts_with(".debug_") || !is_untouched) continue;
      if (const std::optional<Error> problem = relocate(target, table)) return *problem;
    }
    if (arena_->exhausted()) return out_of_memory.in_file(file_->path);
    ObjectFile linked = *file_;
    linked.sections = sections_;
    return linked;
  }

 private:
  void place_sections() {
    std::uint64_t next = 0;
    for (const bool is_code : {true, false}) {
      for (Section& section : sections_) {
        if (section.executable != is_code || section.addresses.empty()) continue;
        section.addresses = {.begin = next, .end = next + section.addresses.size()};
        next = round_up(section.addresses.end + 1, 16);
      }
    }
  }

  void place_symbols() {
    const auto table = std::find_if(sections_.begin(), sections_.end(),
                                    [&](const Section& it) { return it.type == SHT_SYMTAB; });
    if (table == sections_.end()) return;
    const Section* large_indexes = file_->section_of_type(SHT_SYMTAB_SHNDX);
    Cursor indexes(large_indexes != nullptr ? large_indexes->stored : Bytes{});
    Cursor entries(table->stored);
    symbols_ = arena_->array<Symbol>(table->stored.size() / sizeof(Symbol));
    for (Symbol& symbol : symbols_) {
      symbol = entries.read<Symbol>();
      const std::uint32_t large = indexes.u32();
      const std::uint32_t index = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : large;
      if (index >= sections_.size()) continue;
      symbol.st_value += static_cast<decltype(symbol.st_value)>(sections_[index].addresses.begin);
    }
    table->stored = {reinterpret_cast<const std::uint8_t*>(symbols_.data()), symbols_.size_bytes()};
  }

  std::optional<Error> relocate(Section& target, const Section& table) {
    const auto* first = std::find_if(kinds.begin(), kinds.end(),
                                     [&](const Kind& it) { return it.machine == file_->machine; });
    const std::span own(first, std::count_if(kinds.begin(), kinds.end(), [&](const Kind& it) {
                          return it.machine == file_->machine;
                        }));
    if (own.empty()) {
      return Error{.cause = "is an object file of a machine whose relocations Cairn does not know",
                   .file = file_->path};
    }
    SectionData data;
    data.open(&target, file_->path, *arena_);
    const std::span<std::uint8_t> contents = arena_->copy_array(data.all());
    if (data.problem()) return data.problem();

    constexpr unsigned word = sizeof(Symbol::st_value);
    constexpr unsigned type_bits = word == 8 ? 32 : 8;
    const bool has_addend = table.type == SHT_RELA;
    for (Cursor entries(table.stored); !entries.at_end();) {
      const std::uint64_t offset = entries.sized(word);
      const std::uint64_t info = entries.sized(word);
      const std::uint64_t addend = has_addend ? entries.sized(word) : 0;
      const auto kind = std::find_if(own.begin(), own.end(), [&](const Kind& it) {
        return it.type == (info & ((1ULL << type_bits) - 1));
      });
      const std::uint64_t symbol = info >> type_bits;
      if (kind == own.end() || symbol >= symbols_.size() || offset >= contents.size()) continue;
      fill(contents.subspan(offset), *kind, symbols_[symbol].st_value + addend, has_addend);
    }
    target.stored = contents;
    target.compression = Compression::none;
    return {};
  }

  const ObjectFile* file_;
  Arena* arena_;
  std::span<Section> sections_;
  std::span<Symbol> symbols_;
};

}  // namespace

Result<ObjectFile> lay_out(const ObjectFile& file, Arena& arena) {
  return file.address_size == 8 ? Linker<Elf64_Sym>(file, arena).link()
                                : Linker<Elf32_Sym>(file, arena).link();
}

}  // namespace cairn::object
