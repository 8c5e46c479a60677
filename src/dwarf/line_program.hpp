// .debug_line (DWARF 5, section 6.2). The table from addresses to source lines is stored as a
// program for a small machine, whose registers are one row. Each row holds until the next one's
// address. A sequence is a run of rows over contiguous code, closed by a row that marks its end.
#pragma once

#include <cstdint>
#include <optional>

#include "dwarf/unit.hpp"

namespace cairn::dwarf {

struct Row {
  std::uint64_t address = 0;
  std::uint32_t file = 1;
  std::uint32_t line = 1;  // 0 for code that belongs to no line.
  std::uint32_t column = 0;
  std::uint32_t discriminator = 0;
  bool is_statement = false;  // A good place for a breakpoint.
  bool ends_prologue = false;
  bool ends_sequence = false;
};

class LineProgram {
 public:
  // The machine between two rows. A copy can be resumed later.
  struct State {
    Row row;
    std::uint64_t next = 0;  // The offset of the next instruction.
  };

  // Nothing when the unit has no program, or a damaged one.
  static std::optional<LineProgram> read(const Unit& unit);

  Encoding encoding() const { return encoding_; }

  // The lists of folders and files that end the header.
  Cursor file_lists() const { return file_lists_; }

  State start() const { return {.row = {.ends_sequence = true}, .next = first_instruction_}; }

  // Calls `visit(state)` for each row after `from`, for as long as that returns true.
  template <typename Visit>
  void run(const State& from, Visit visit) const {
    Cursor code(bytes_, from.next);
    Row row = from.row;
    while (advance(code, row)) {
      if (!visit(State{.row = row, .next = code.offset()})) return;
    }
    if (code.failed()) unit_->report_damage(unit_->sections->line, code.offset());
  }

 private:
  enum class Opcode : std::uint8_t {
    extended,
    copy,
    advance_pc,
    advance_line,
    set_file,
    set_column,
    negate_stmt,
    set_basic_block,
    const_add_pc,
    fixed_advance_pc,
    set_prologue_end,
  };
  enum class Extended : std::uint8_t { end_sequence = 1, set_address = 2, set_discriminator = 4 };

  // Runs up to the next row. False at the end of the program.
  [[gnu::always_inline]] bool advance(Cursor& code, Row& row) const {
    if (row.ends_sequence) row = {.is_statement = statements_by_default_};
    row.discriminator = 0;
    row.ends_prologue = false;
    while (!code.at_end()) {
      const std::uint8_t opcode = code.u8();
      if (opcode >= opcode_base_) {  // A special opcode packs a step in address and one in line.
        const unsigned packed = opcode - opcode_base_;
        const unsigned instructions = divide_by_line_range(packed);
        row.address += std::uint64_t{instructions} * instruction_size_;
        row.line += line_base_ + packed - instructions * line_range_;
        return true;
      }
      switch (static_cast<Opcode>(opcode)) {
        case Opcode::extended:
          if (run_extended(code.split(code.uleb()), row)) return !code.failed();
          break;
        case Opcode::copy: return true;
        case Opcode::advance_pc: row.address += code.uleb() * instruction_size_; break;
        case Opcode::advance_line: row.line += static_cast<std::uint32_t>(code.sleb()); break;
        case Opcode::set_file: row.file = static_cast<std::uint32_t>(code.uleb()); break;
        case Opcode::set_column: row.column = static_cast<std::uint32_t>(code.uleb()); break;
        case Opcode::negate_stmt: row.is_statement = !row.is_statement; break;
        case Opcode::const_add_pc:
          row.address +=
              std::uint64_t{divide_by_line_range(255 - opcode_base_)} * instruction_size_;
          break;
        case Opcode::fixed_advance_pc: row.address += code.u16(); break;
        case Opcode::set_prologue_end: row.ends_prologue = true; break;
        default:
          for (unsigned count = operand_counts_[opcode - 1]; count > 0; --count) code.uleb();
      }
    }
    return false;
  }

  // True when the instruction makes a row.
  [[gnu::always_inline]] static bool run_extended(Cursor instruction, Row& row) {
    switch (static_cast<Extended>(instruction.u8())) {
      case Extended::end_sequence: row.ends_sequence = true; break;
      case Extended::set_address: row.address = instruction.sized(instruction.remaining()); break;
      case Extended::set_discriminator:
        row.discriminator = static_cast<std::uint32_t>(instruction.uleb());
        break;
      default: break;
    }
    return row.ends_sequence;
  }

  // Exact for bytes, and several times as fast as a division.
  unsigned divide_by_line_range(unsigned byte) const { return (byte * reciprocal_) >> 16; }

  const Unit* unit_ = nullptr;
  Bytes bytes_;  // From the start of the section to the end of the program.
  Bytes operand_counts_;
  Cursor file_lists_;
  std::uint64_t first_instruction_ = 0;
  Encoding encoding_;
  std::uint32_t line_base_ = 0;  // Usually negative; lines wrap around.
  std::uint32_t reciprocal_ = 0;
  std::uint8_t line_range_ = 0;
  std::uint8_t opcode_base_ = 0;
  std::uint8_t instruction_size_ = 0;
  bool statements_by_default_ = false;
};

}  // namespace cairn::dwarf
