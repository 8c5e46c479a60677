#include "dwarf/line_table.hpp"

namespace cairn::dwarf {

void LineTable::index(Workbench& workbench) {
  constexpr unsigned rows_in_a_block = 24;

  indexed_ = true;
  workbench.blocks.clear();
  workbench.ranges.clear();
  Block block;
  std::uint64_t reached = 0;
  unsigned rows = 0;  // 0 between sequences.
  const auto close_block = [&] {
    const AddressRange range{.begin = block.first.row.address, .end = reached};
    if (range.empty()) return;
    const auto id = static_cast<std::uint32_t>(workbench.blocks.size());
    workbench.ranges.push_back({.range = range, .id = id});
    workbench.blocks.push_back(block);
  };

  for_each_row([&](const LineProgram::State& state) {
    const Row& row = state.row;
    if (rows == 0) {
      block = {.first = state, .sequence_file = row.file, .sequence_line = row.line};
    } else if (row.address < reached ||
               (rows >= rows_in_a_block && row.address > reached && row.line != 0)) {
      // Rows at one address stay together, and line 0 stays with the line before it. Addresses
      // may not go backwards, but some assemblers' do; the row before that covers nothing.
      reached = std::max(reached, row.address);
      close_block();
      block.first = state;
      rows = 0;
    }
    reached = row.address;
    ++rows;
    if (row.ends_sequence) {
      close_block();
      rows = 0;
    }
  });
  if (rows > 0) close_block();

  blocks_ = workbench.blocks.copy();
  ranges_ = RangeIndex(workbench.ranges.copy());
}

Row LineTable::row_at(const Block& block, std::uint64_t address, RowChoice choice) const {
  Row best = block.first.row;
  Row previous{.line = 0};
  bool is_split = false;  // Into blocks, by discriminators. gdb keeps only such a line's first row.
  for_each_row_from(block, [&](const Row& row) {
    if (row.address > address || row.ends_sequence) return false;
    if (choice == RowChoice::last) {
      best = row;
      return true;
    }
    const bool is_worse = row.address == best.address && best.is_statement && !row.is_statement;
    if (row.line == 0 || (is_worse && row.file != previous.file)) return true;
    const bool repeats = row.line == previous.line && row.file == previous.file;
    is_split = (repeats && is_split) || row.discriminator != 0;
    previous = row;
    if (repeats && is_split) {
      if (best.line == row.line && best.file == row.file) best.column = row.column;
    } else if (!is_worse) {
      best = row;
    }
    return true;
  });
  return best;
}

}  // namespace cairn::dwarf
