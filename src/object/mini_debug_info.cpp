#include "object/mini_debug_info.hpp"

#include <elf.h>

#include <algorithm>

#include "base/vector.hpp"
#include "object/elf.hpp"
#include "object/inflater.hpp"

namespace cairn::object {
namespace {

template <typename Symbol>
void add_exports(const ObjectFile& file, ObjectFile& mini, Arena& arena) {
  const std::span<Section> sections = arena.copy_array(mini.sections);
  const auto table = std::find_if(sections.begin(), sections.end(),
                                  [&](const Section& it) { return it.type == SHT_SYMTAB; });
  const Section* exports = file.section_of_type(SHT_DYNSYM);
  if (table == sections.end() || table->link >= sections.size()) return;
  if (exports == nullptr || exports->link >= file.sections.size()) return;
  Section& own_names = sections[table->link];

  Vector<std::uint8_t> entries(arena);
  entries.append(table->stored.first(table->stored.size() / sizeof(Symbol) * sizeof(Symbol)));
  for (Cursor cursor(exports->stored); cursor.remaining() >= sizeof(Symbol);) {
    auto symbol = cursor.read<Symbol>();
    // The two files number their sections differently.
    const auto holder = std::find_if(sections.begin(), sections.end(), [&](const Section& it) {
      return it.addresses.contains(symbol.st_value);
    });
    if (symbol.st_shndx == SHN_UNDEF || holder == sections.end()) continue;
    symbol.st_shndx = static_cast<std::uint16_t>(holder - sections.begin());
    symbol.st_name += static_cast<std::uint32_t>(own_names.stored.size());
    entries.append({reinterpret_cast<const std::uint8_t*>(&symbol), sizeof symbol});
  }
  Vector<std::uint8_t> names(arena);
  names.append(own_names.stored);
  names.append(file.sections[exports->link].stored);
  table->stored = entries.span();
  own_names.stored = names.span();
  mini.sections = sections;
}

}  // namespace

std::optional<ObjectFile> open_mini_debug_info(const ObjectFile& file, Arena& arena) {
  const Section* packed = file.section(".gnu_debugdata");
  if (packed == nullptr) return {};
  Result<ObjectFile> mini = parse_elf(inflate_xz(packed->stored, arena), file.path, arena);
  if (!mini || mini->address_size != file.address_size) return {};
  (file.address_size == 8 ? add_exports<Elf64_Sym> : add_exports<Elf32_Sym>)(file, *mini, arena);
  return *mini;
}

}  // namespace cairn::object
