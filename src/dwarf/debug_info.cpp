#include "dwarf/debug_info.hpp"

#include <algorithm>
#include <utility>

namespace cairn::dwarf {

DebugInfo::DebugInfo(Sections& sections, Arena& arena)
    : arena_(&arena),
      units_(sections, arena),
      unit_index_(units_, arena),
      functions_(arena),
      line_tables_(arena),
      line_workbench_(arena),
      path_workbench_(arena) {}

const Unit* DebugInfo::unit_at(std::uint64_t address) {
  const std::optional<std::uint64_t> offset = unit_index_.find(address);
  return offset ? units_.at(units_.sections(), *offset) : nullptr;
}

LineTable* DebugInfo::lines_of(const Unit& any_unit) {
  const Unit& unit = any_unit.linked();
  return line_tables_.find_or(reinterpret_cast<std::uintptr_t>(&unit), [&]() -> LineTable* {
    const std::optional<LineProgram> program = LineProgram::read(unit);
    return program ? arena_->make<LineTable>(unit, *program, *arena_) : nullptr;
  });
}

// A linker that folds twins keeps both their sequences of lines. The function's own is the one
// that starts nearest to its declaration.
const LineTable::Block* DebugInfo::block_at(LineTable& lines, std::uint64_t address,
                                            const Entry& function) {
  return lines.block_at(address, line_workbench_, [&](const LineTable::Block& block) {
    const Inherited file = find_inherited(function, Attribute::decl_file);
    LineTable* declaring = file.value ? lines_of(file.entry.unit()) : nullptr;
    const bool is_elsewhere = declaring != nullptr && path_of(*declaring, file.value.number) !=
                                                          path_of(lines, block.sequence_file);
    const std::uint64_t line = find_inherited(function, Attribute::decl_line).value.number;
    return std::pair(is_elsewhere, block.sequence_line - line);
  });
}

void DebugInfo::append_calls(const Unit& unit, std::uint64_t address, RowChoice choice,
                             Vector<Call>& calls) {
  LineTable* lines = lines_of(unit);
  const std::size_t innermost = calls.size();

  // An inlined call knows where it was called from, which is how far its caller has come.
  Call caller{.unit = &unit};
  functions_.for_each_scope(unit, address, [&](const Scope& scope) {
    caller.name = scope.name;
    caller.offset = scope.offset;
    caller.inlined = scope.parent != Scope::none;
    calls.push_back(caller);
    if (caller.inlined && lines != nullptr) caller.file = path_of(*lines, scope.call_file);
    caller.line = scope.call_line;
    caller.column = scope.call_column;
  });
  if (lines == nullptr) return;

  const Entry function = calls.size() > innermost ? calls.back().entry() : Entry();
  const LineTable::Block* block = block_at(*lines, address, function);
  if (block == nullptr) return;
  if (calls.size() == innermost) calls.push_back({});
  if (calls.size() == innermost) return;
  const Row row = lines->row_at(*block, address, choice);
  Call& call = calls[innermost];
  call.file = path_of(*lines, row.file);
  call.line = row.line;
  call.column = row.column;
  call.discriminator = row.discriminator;
}

}  // namespace cairn::dwarf
