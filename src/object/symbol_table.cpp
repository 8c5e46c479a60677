#include "object/symbol_table.hpp"

#include <elf.h>

#include <tuple>

#include "base/vector.hpp"
#include "object/pe_symbols.hpp"

namespace cairn::object {

struct SymbolTable::Entry : Elf64_Sym {};

SymbolTable::SymbolTable(const ObjectFile& file, Arena& arena) : file_(&file), arena_(&arena) {
  if (file.format == Format::pe) {
    const TranslatedSymbols translated = translate_pe_symbols(file, arena);
    entries_ = translated.entries;
    names_ = translated.names;
    size_ = static_cast<std::uint32_t>(entries_.size() / sizeof(Elf64_Sym));
    return;
  }
  const Section* table = file.section_of_type(SHT_SYMTAB);
  if (table == nullptr) table = file.section_of_type(SHT_DYNSYM);
  if (table == nullptr || table->link >= file.sections.size()) return;
  entries_ = table->stored;
  names_ = file.sections[table->link].stored;
  const std::size_t entry_size = file.address_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
  size_ = static_cast<std::uint32_t>(entries_.size() / entry_size);
}

SymbolTable::Entry SymbolTable::entry(std::uint32_t index) const {
  if (file_->address_size == 8 || file_->format == Format::pe) {
    return load<Entry>(&entries_[index * sizeof(Elf64_Sym)]);
  }
  const auto narrow = load<Elf32_Sym>(&entries_[index * sizeof(Elf32_Sym)]);
  // On 32-bit Arm, bit 0 of a function's address says that it is Thumb code.
  const bool thumb = file_->machine == EM_ARM && ELF32_ST_TYPE(narrow.st_info) == STT_FUNC;
  return {{.st_name = narrow.st_name,
           .st_info = narrow.st_info,
           .st_other = narrow.st_other,
           .st_shndx = narrow.st_shndx,
           .st_value = thumb ? narrow.st_value & ~1U : narrow.st_value,
           .st_size = narrow.st_size}};
}

SymbolKind SymbolTable::kind_of(const Entry& entry) const {
  const bool is_undefined = entry.st_shndx == SHN_UNDEF && file_->format == Format::elf;
  if (is_undefined || entry.st_shndx >= file_->sections.size()) {
    return SymbolKind::other;
  }
  switch (ELF64_ST_TYPE(entry.st_info)) {
    case STT_FUNC: return SymbolKind::function;
    case STT_GNU_IFUNC: return SymbolKind::indirect_function;
    case STT_OBJECT: return SymbolKind::data;
    case STT_NOTYPE: {
      if (!file_->sections[entry.st_shndx].executable) return SymbolKind::other;
      // Arm and RISC-V mark code and data with "$x" and "$d"; ".L" labels are the assembler's.
      const std::string_view name = string_in(names_, entry.st_name);
      const bool is_label = !name.empty() && !name.starts_with('$') && !name.starts_with(".L");
      return is_label ? SymbolKind::function : SymbolKind::other;
    }
    default: return SymbolKind::other;
  }
}

bool SymbolTable::name_starts_with(std::uint32_t index, std::string_view prefix) const {
  const std::uint32_t offset = entry(index).st_name;
  return offset < names_.size() && as_text(names_.subspan(offset)).starts_with(prefix);
}

Symbol SymbolTable::operator[](std::uint32_t index) const {
  const Entry raw = entry(index);
  const std::string_view name = string_in(names_, raw.st_name);
  const bool may_have_version = file_->format == Format::elf && !name.starts_with('?');
  return {.name = may_have_version ? name.substr(0, name.find('@', 1)) : name,
          .address = raw.st_value,
          .size = raw.st_size,
          .kind = kind_of(raw),
          .is_global = ELF64_ST_BIND(raw.st_info) != STB_LOCAL,
          .index = index};
}

void SymbolTable::index_addresses() {
  indexed_ = true;
  Vector<IndexedRange> sized(*arena_);
  Vector<IndexedRange> unsized(*arena_);
  Vector<std::uint32_t> file_entries(*arena_);
  sized.reserve(size_);
  for (std::uint32_t index = 0; index < size_; ++index) {
    const Entry raw = entry(index);
    if (ELF64_ST_TYPE(raw.st_info) == STT_FILE) file_entries.push_back(index);
    const SymbolKind kind = kind_of(raw);
    if (kind == SymbolKind::other) continue;
    if (raw.st_size > 0) {
      sized.push_back({.range = {raw.st_value, raw.st_value + raw.st_size}, .id = index});
    } else if (kind != SymbolKind::data) {
      const AddressRange section = file_->sections[raw.st_shndx].addresses;
      unsized.push_back({.range = {raw.st_value, section.end}, .id = index});
    }
  }
  sized_ = RangeIndex(sized.span());
  unsized_ = RangeIndex(unsized.span());
  file_entries_ = file_entries.span();
}

std::optional<Symbol> SymbolTable::covering(std::uint64_t address, std::string_view preferred) {
  if (!indexed_) index_addresses();

  // Among aliases, the public name is the exported one with the fewest leading underscores.
  const auto rank = [preferred](const Symbol& symbol) {
    return std::tuple(symbol.address, symbol.name.find(preferred) != std::string_view::npos,
                      symbol.is_global, ~symbol.name.find_first_not_of('_'), ~symbol.index);
  };
  std::optional<Symbol> best;
  const auto consider = [&](const IndexedRange& match) {
    const Symbol symbol = (*this)[match.id];
    if (!best || rank(symbol) > rank(*best)) best = symbol;
  };

  sized_.for_each_containing(address, consider);
  if (best) return best;
  const std::uint64_t label = unsized_.last_start_by(address);
  if (label < sized_.last_start_by(address)) return {};
  unsized_.for_each_containing(label, [&](const IndexedRange& match) {
    if (match.range.begin == label && match.range.contains(address)) consider(match);
  });
  return best;
}

std::string_view SymbolTable::source_file(const Symbol& symbol) const {
  const auto after = std::upper_bound(file_entries_.begin(), file_entries_.end(), symbol.index);
  if (symbol.is_global || after == file_entries_.begin()) return {};
  return string_in(names_, entry(*(after - 1)).st_name);
}

}  // namespace cairn::object
