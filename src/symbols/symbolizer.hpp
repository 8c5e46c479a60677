// Turns addresses of one module into functions, files and lines: from DWARF where there is some,
// and otherwise from the symbol table. It reads only what each question needs, and remembers it.
//
// One thread uses a Symbolizer at a time. Several may share a Module and its Sections.
#pragma once

#include <cairn/frame.hpp>

#include <cstdint>
#include <optional>
#include <span>

#include "base/address.hpp"
#include "base/integer_map.hpp"
#include "base/vector.hpp"
#include "dwarf/debug_info.hpp"
#include "object/module.hpp"
#include "object/symbol_table.hpp"

namespace cairn::symbols {

class Symbolizer {
 public:
  // Null when the arena is exhausted. All text in its answers lives as long as `arena`.
  static Symbolizer* create(const object::Module& module, Arena& arena);

  Symbolizer(const object::Module& module, dwarf::Sections& sections, Arena& arena);

  // The calls active at a file address, innermost first, with names as the linker knows them.
  // Empty when nothing is known. Valid until the next question.
  std::span<const dwarf::Call> calls_at(std::uint64_t address,
                                        dwarf::RowChoice choice = dwarf::RowChoice::last);

  // The same, for one who already has the offset of the address's unit.
  std::span<const dwarf::Call> calls_in(std::optional<std::uint64_t> unit_offset,
                                        std::uint64_t address,
                                        dwarf::RowChoice choice = dwarf::RowChoice::last);

  // `call` with its names spelled out. The addresses are left to the caller.
  Frame frame_of(const dwarf::Call& call);

  // Appends the frames, at least one, of a run-time address in this module loaded at `bias`.
  void append_frames(CodeAddress address, std::uint64_t bias, Vector<Frame>& frames,
                     dwarf::RowChoice choice = dwarf::RowChoice::last);

  // `symbol` demangled, or as it is. It must be a name from this symbolizer.
  std::string_view demangled(std::string_view symbol);

  // The first damage that made an answer poorer than it should be.
  std::optional<Error> damage() const;

  // The first file of split DWARF that an answer needed, and that was not found.
  std::optional<Error> missing_file() const { return debug_info_.units().missing_file(); }

  const object::Module& module() const { return *module_; }
  dwarf::DebugInfo& debug_info() { return debug_info_; }
  object::SymbolTable& symbol_table() { return symbol_table_; }

 private:
  void name_from_symbols(std::uint64_t address, dwarf::Call& call);
  std::string_view qualified_name(const dwarf::Call& call);

  const object::Module* module_;
  Arena* arena_;
  dwarf::DebugInfo debug_info_;
  object::SymbolTable symbol_table_;
  Vector<dwarf::Call> calls_;
  IntegerMap<std::string_view> demangled_;  // By the address of the name.
  IntegerMap<std::string_view> qualified_;  // By the key of the entry.
  Text mangled_;
  Text workbench_;
};

}  // namespace cairn::symbols
