#include "object/pe_symbols.hpp"

#include <elf.h>

#include <algorithm>

#include "base/cursor.hpp"
#include "base/text.hpp"
#include "base/vector.hpp"
#include "object/pe.hpp"
#include "object/pe_tables.hpp"

namespace cairn::object {
namespace {

constexpr std::uint16_t function_type = 0x20;
constexpr std::uint8_t external_class = 2;
constexpr std::uint8_t static_class = 3;

// `has_prefix` says whether even a cdecl name has an underscore, as it does outside the exports.
std::string_view undecorated(std::string_view name, bool has_prefix) {
  if (name.starts_with('?')) return name;  // Microsoft's C++ names are all decoration.
  const std::size_t at = name.find_last_not_of("0123456789");
  const bool has_size = at != std::string_view::npos && at > 0 && name[at] == '@';
  if (has_size) name = name.substr(0, name.find('@', 1));
  const bool is_underscored = name.starts_with('_') && (has_prefix || has_size);
  return name.substr(name.starts_with('@') || is_underscored ? 1 : 0);
}

class Translation {
 public:
  Translation(const ObjectFile& file, Arena& arena) : file_(&file), entries_(arena), names_(arena) {
    names_ << '\0';
  }

  void add(std::string_view name, std::size_t section, std::uint64_t address, bool is_global) {
    // Every symbol of a damaged file may share one long name.
    if (name.empty() || names_.size() > 2 * file_->bytes.size()) return;
    const int type = file_->sections[section].executable ? STT_FUNC : STT_OBJECT;
    entries_.push_back({.st_name = static_cast<std::uint32_t>(names_.size()),
                        .st_info = static_cast<unsigned char>(
                            ELF64_ST_INFO(is_global ? STB_GLOBAL : STB_LOCAL, type)),
                        .st_other = 0,
                        .st_shndx = static_cast<std::uint16_t>(section),
                        .st_value = address,
                        .st_size = type == STT_OBJECT ? 1U : 0U});
    names_ << name << '\0';
  }

  TranslatedSymbols result() {
    const std::span<Elf64_Sym> entries = entries_.span();
    return {
        .entries = {reinterpret_cast<const std::uint8_t*>(entries.data()), entries.size_bytes()},
        .names = as_bytes(names_.view())};
  }

 private:
  const ObjectFile* file_;
  Vector<Elf64_Sym> entries_;
  Text names_;
};

void add_coff_symbols(const ObjectFile& file, Translation& translation) {
  constexpr std::size_t longest = 4096;
  const CoffSymbols table = coff_symbols(file.bytes);
  for (Cursor records(table.records); !records.at_end();) {
    const Bytes field = records.bytes(8);
    const std::uint32_t offset = records.u32();
    const std::size_t section = records.u16() - std::size_t{1};
    const std::uint16_t type = records.u16();
    const std::uint8_t storage = records.u8();
    records.skip(records.u8() * std::uint64_t{18});
    if (section >= file.sections.size() || (storage != external_class && storage != static_class)) {
      continue;
    }
    std::string_view name = as_text(field);
    if (load<std::uint32_t>(field.data()) == 0) {
      const std::size_t start =
          std::min<std::size_t>(load<std::uint32_t>(&field[4]), table.names.size());
      name = as_text(table.names).substr(start, longest);
    }
    name = name.substr(0, name.find('\0'));
    // Each object file leaves a symbol for its part of each section.
    if (name.starts_with('.') ||
        (storage == static_class && type != function_type && file.sections[section].executable)) {
      continue;
    }
    translation.add(file.machine == EM_386 ? undecorated(name, true) : name, section,
                    file.sections[section].addresses.begin + offset, storage == external_class);
  }
}

}  // namespace

TranslatedSymbols translate_pe_symbols(const ObjectFile& file, Arena& arena) {
  Translation translation(file, arena);
  for (const PeExport& each : pe_exports(file, arena)) {
    const auto section =
        std::find_if(file.sections.begin(), file.sections.end(),
                     [&](const Section& it) { return it.addresses.contains(each.address); });
    if (section == file.sections.end()) continue;
    translation.add(undecorated(each.name, false), section - file.sections.begin(), each.address,
                    true);
  }
  add_coff_symbols(file, translation);
  return translation.result();
}

}  // namespace cairn::object
