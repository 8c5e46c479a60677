// Finds the row for an address in one unit's line program.
//
// Rows take ten times the room of the program that makes them, and filling that memory costs more
// than running it. So the table keeps only the machine's state every few rows, and replays.
#pragma once

#include <cstdint>
#include <span>

#include "base/range_index.hpp"
#include "dwarf/file_table.hpp"
#include "dwarf/line_program.hpp"

namespace cairn::dwarf {

// Optimised code has several rows at one address, for statements that left no instruction.
enum class RowChoice : std::uint8_t {
  last,       // The one that the instruction belongs to, as addr2line and llvm-symbolizer choose.
  statement,  // The last that starts a statement, and never line 0, as gdb chooses.
};

class LineTable {
 public:
  // A stretch of one sequence.
  struct Block {
    LineProgram::State first;
    std::uint32_t sequence_file = 0;  // Where the sequence begins.
    std::uint32_t sequence_line = 0;
  };

  struct Workbench {
    explicit Workbench(Arena& arena) : blocks(arena), ranges(arena) {}
    Vector<Block> blocks;
    Vector<IndexedRange> ranges;
  };

  LineTable(const Unit& unit, const LineProgram& program, Arena& arena)
      : unit_(&unit), program_(program), files_(unit, program, arena) {}

  FileTable& files() { return files_; }

  // The block that covers `address`, or null. When a linker has folded twin functions into one,
  // several do, and the one with the least `distance(block)` is taken.
  template <typename Distance>
  const Block* block_at(std::uint64_t address, Workbench& workbench, Distance distance) {
    if (!indexed_) index(workbench);
    const Block* best = nullptr;
    ranges_.for_each_containing(address, [&](const IndexedRange& match) {
      if (match.id >= blocks_.size()) return;
      const Block* block = &blocks_[match.id];
      if (best == nullptr ||
          std::pair(distance(*block), block) < std::pair(distance(*best), best)) {
        best = block;
      }
    });
    return best;
  }

  Row row_at(const Block& block, std::uint64_t address, RowChoice choice) const;

  // Calls `visit(row)` from the start of `block` to the end of its sequence, while that is true.
  template <typename Visit>
  void for_each_row_from(const Block& block, Visit visit) const {
    if (!visit(block.first.row)) return;
    program_.run(block.first, [&](const LineProgram::State& state) {
      return visit(state.row) && !state.row.ends_sequence;
    });
  }

  // Calls `visit(state)` for each row, but not for those of code that the linker discarded.
  template <typename Visit>
  void for_each_row(Visit visit) const {
    bool starts_sequence = true;
    bool is_live = false;
    program_.run(program_.start(), [&](const LineProgram::State& state) {
      if (starts_sequence) is_live = unit_->sections->is_live(state.row.address);
      starts_sequence = state.row.ends_sequence;
      if (is_live) visit(state);
      return true;
    });
  }

 private:
  void index(Workbench& workbench);

  const Unit* unit_;
  LineProgram program_;
  FileTable files_;
  bool indexed_ = false;
  std::span<const Block> blocks_;
  RangeIndex ranges_;
};

}  // namespace cairn::dwarf
