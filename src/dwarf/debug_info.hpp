// The DWARF of one module, read as far as questions need it. One thread uses it at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "dwarf/functions.hpp"
#include "dwarf/line_table.hpp"
#include "dwarf/unit_index.hpp"
#include "dwarf/units.hpp"

namespace cairn::dwarf {

// A function that is active at some address, and how far it has come.
struct Call {
  FunctionName name;
  std::string_view file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::uint32_t discriminator = 0;  // Tells apart the basic blocks of one line.
  bool inlined = false;

  // The function's entry, when DWARF has one.
  const Unit* unit = nullptr;
  std::uint64_t offset = 0;

  Entry entry() const { return unit != nullptr ? Entry(*unit, offset) : Entry(); }
};

class DebugInfo {
 public:
  DebugInfo(Sections& sections, Arena& arena);
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;
  ~DebugInfo() = default;

  Units& units() { return units_; }
  const Units& units() const { return units_; }

  UnitIndex& unit_index() { return unit_index_; }

  // Null when there is none.
  const Unit* unit_at(std::uint64_t address);
  LineTable* lines_of(const Unit& unit);

  // The lines around `address`, which is in `function` when that is known.
  const LineTable::Block* block_at(LineTable& lines, std::uint64_t address, const Entry& function);

  std::string_view path_of(LineTable& lines, std::uint64_t file) {
    return lines.files().path(file, path_workbench_);
  }

  // Appends the calls active at `address`, innermost first. Assembly gives a line and no name.
  void append_calls(const Unit& unit, std::uint64_t address, RowChoice choice, Vector<Call>& calls);

 private:
  Arena* arena_;
  Units units_;
  UnitIndex unit_index_;
  Functions functions_;
  IntegerMap<LineTable*> line_tables_;
  LineTable::Workbench line_workbench_;
  Text path_workbench_;
};

}  // namespace cairn::dwarf
