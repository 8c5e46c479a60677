// ELF symbol tables (gABI, "Symbol Table"): the names that remain when there is no DWARF.
// A stripped file keeps only .dynsym, the names that it exports.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/range_index.hpp"
#include "object/object_file.hpp"

namespace cairn::object {

enum class SymbolKind : std::uint8_t {
  function,           // Labels in code too.
  indirect_function,  // A GNU ifunc: its address is that of the resolver, not of the function.
  data,
  other,  // Undefined, or not an address.
};

struct Symbol {
  std::string_view name;  // Without a version suffix such as "@@GLIBC_2.34".
  std::uint64_t address = 0;
  std::uint64_t size = 0;  // Often 0 in assembly.
  SymbolKind kind = SymbolKind::other;
  bool is_global = false;
  std::uint32_t index = 0;
};

class SymbolTable {
 public:
  // Reads .symtab, or without one .dynsym; or PE's symbols and exports. Both arguments must
  // outlive the table.
  SymbolTable(const ObjectFile& file, Arena& arena);

  std::uint32_t size() const { return size_; }
  Symbol operator[](std::uint32_t index) const;

  // Calls `visit(symbol)` for each function or variable whose name starts with `prefix`.
  template <typename Visit>
  void for_each_starting_with(std::string_view prefix, Visit visit) const {
    for (std::uint32_t index = 0; index < size_; ++index) {
      if (!name_starts_with(index, prefix)) continue;
      const Symbol symbol = (*this)[index];
      if (symbol.kind != SymbolKind::other) visit(symbol);
    }
  }

  // The innermost symbol that covers `address`. A symbol of size 0 reaches to the next one. Of
  // several names for one place, the first choice is one that contains `preferred`.
  std::optional<Symbol> covering(std::uint64_t address, std::string_view preferred = {});

  // The source file that a local symbol came from, when the table says.
  std::string_view source_file(const Symbol& symbol) const;

 private:
  struct Entry;

  Entry entry(std::uint32_t index) const;
  SymbolKind kind_of(const Entry& entry) const;
  bool name_starts_with(std::uint32_t index, std::string_view prefix) const;
  void index_addresses();

  const ObjectFile* file_;
  Arena* arena_;
  Bytes entries_;
  Bytes names_;
  std::uint32_t size_ = 0;
  bool indexed_ = false;
  RangeIndex sized_;
  RangeIndex unsized_;
  std::span<const std::uint32_t> file_entries_;
};

}  // namespace cairn::object
