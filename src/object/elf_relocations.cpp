#include "object/elf_relocations.hpp"

#include <elf.h>

#include <algorithm>

#include "base/cursor.hpp"
#include "base/vector.hpp"

namespace cairn::object {
namespace {

class Reader {
 public:
  Reader(const ObjectFile& file, Arena& arena)
      : relocations(arena), file_(&file), symbols_(table(DT_SYMTAB)), names_(table(DT_STRTAB)) {}

  Bytes table(std::uint64_t tag) const {
    const std::uint64_t address = dynamic_entry(*file_, tag);
    return address != 0 ? file_->loaded_from(address) : Bytes{};
  }

  Bytes table(std::uint64_t tag, std::uint64_t size_tag) const {
    const Bytes rest = table(tag);
    return rest.first(std::min<std::uint64_t>(rest.size(), dynamic_entry(*file_, size_tag)));
  }

  void read(Bytes entries, bool has_addends) {
    const std::uint8_t word = file_->address_size;
    for (Cursor cursor(entries); cursor.remaining() >= (has_addends ? 3U : 2U) * word;) {
      Relocation relocation{.place = cursor.sized(word)};
      const std::uint64_t info = cursor.sized(word);
      const unsigned type_bits = word == 8 ? 32 : 8;
      relocation.type = static_cast<std::uint32_t>(info & ((1ULL << type_bits) - 1));
      relocation.value = has_addends ? cursor.sized(word)
                                     : Cursor(file_->loaded_from(relocation.place)).sized(word);
      if (word == 8) {
        add_symbol<Elf64_Sym>(info >> type_bits, relocation);
      } else {
        add_symbol<Elf32_Sym>(info >> type_bits, relocation);
      }
      relocations.push_back(relocation);
    }
  }

  Vector<Relocation> relocations;

 private:
  template <typename Symbol>
  void add_symbol(std::uint64_t index, Relocation& relocation) const {
    constexpr std::size_t longest = 4096;
    const auto symbol = Cursor(symbols_, index * sizeof(Symbol)).template read<Symbol>();
    if (index == 0 || symbol.st_name >= names_.size()) return;
    const std::string_view name = as_text(names_).substr(symbol.st_name, longest);
    relocation.symbol = name.substr(0, name.find('\0'));
    relocation.value = symbol.st_shndx != SHN_UNDEF ? symbol.st_value : 0;
  }

  const ObjectFile* file_;
  Bytes symbols_;
  Bytes names_;
};

}  // namespace

std::uint64_t dynamic_entry(const ObjectFile& file, std::uint64_t tag) {
  const Segment* segment = file.segment(PT_DYNAMIC);
  for (Cursor cursor(segment != nullptr ? segment->stored : Bytes{}); !cursor.at_end();) {
    const std::uint64_t found = cursor.sized(file.address_size);
    const std::uint64_t value = cursor.sized(file.address_size);
    if (found == tag) return value;
    if (found == DT_NULL) break;
  }
  return 0;
}

std::span<Relocation> elf_relocations(const ObjectFile& file, Arena& arena) {
  Reader reader(file, arena);
  reader.read(reader.table(DT_RELA, DT_RELASZ), true);
  reader.read(reader.table(DT_REL, DT_RELSZ), false);
  reader.read(reader.table(DT_JMPREL, DT_PLTRELSZ), dynamic_entry(file, DT_PLTREL) == DT_RELA);
  // A static program applies its own, for its ifuncs.
  if (file.segment(PT_DYNAMIC) == nullptr) {
    if (const Section* own = file.section_of_type(SHT_RELA)) reader.read(own->stored, true);
    if (const Section* own = file.section_of_type(SHT_REL)) reader.read(own->stored, false);
  }
  return reader.relocations.span();
}

}  // namespace cairn::object
