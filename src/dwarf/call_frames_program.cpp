// The instructions of call frame information (DWARF 5, section 6.4.2). Each either edits the
// current row, or moves on to a later address.
#include <utility>

#include "dwarf/call_frames_entry.hpp"

namespace cairn::dwarf {
namespace {

using Kind = RegisterRule::Kind;

// DW_CFA_*. The last three keep an operand in their low six bits.
enum class Instruction : std::uint8_t {
  // clang-format off
  nop = 0x00, set_loc, advance_loc1, advance_loc2, advance_loc4,
  offset_extended = 0x05, restore_extended, undefined, same_value, in_register,
  remember_state = 0x0a, restore_state,
  def_cfa = 0x0c, def_cfa_register, def_cfa_offset, def_cfa_expression, expression,
  offset_extended_sf = 0x11, def_cfa_sf, def_cfa_offset_sf, val_offset, val_offset_sf,
  val_expression = 0x16,
  aarch64_negate_ra_state = 0x2d, gnu_args_size, gnu_negative_offset_extended,
  advance_loc = 0x40, offset = 0x80, restore = 0xc0,
  // clang-format on
};

class Program {
 public:
  Program(const CallFrames::Section& section, const CommonEntry& common, std::uint64_t start,
          std::uint64_t target, FrameRow& row)
      : section_(&section), common_(&common), location_(start), target_(target), row_(&row) {}

  bool run(const FunctionEntry& function) {
    cursor_ = common_->instructions;
    run_until_restore(0);
    if (cursor_.failed()) return false;
    initial_ = row_->registers;
    cursor_ = function.instructions;
    run_until_restore(0);
    return !cursor_.failed();
  }

 private:
  // Remembered rows nest like brackets, so they are kept on the call stack. Compilers nest one.
  static constexpr unsigned deepest_nesting = 8;

  // True when it stopped at the `restore_state` that matches `depth`.
  bool run_until_restore(unsigned depth) {
    while (!cursor_.at_end() && location_ <= target_) {
      const std::uint8_t byte = cursor_.u8();
      const auto instruction = static_cast<Instruction>(byte < 0x40 ? byte : byte & 0xc0);
      if (instruction == Instruction::restore_state && depth > 0) return true;
      if (instruction == Instruction::remember_state && depth < deepest_nesting) {
        const FrameRow remembered = *row_;
        if (run_until_restore(depth + 1)) *row_ = remembered;
      } else if (!move(instruction, byte & 0x3f) && !edit_register(instruction, byte & 0x3f) &&
                 !edit_frame(instruction)) {
        cursor_.fail();
      }
    }
    return false;
  }

  bool move(Instruction instruction, std::uint8_t low_bits) {
    using enum Instruction;
    switch (instruction) {
      case advance_loc: location_ += low_bits * common_->code_alignment; break;
      case advance_loc1: location_ += cursor_.u8() * common_->code_alignment; break;
      case advance_loc2: location_ += cursor_.u16() * common_->code_alignment; break;
      case advance_loc4: location_ += cursor_.u32() * common_->code_alignment; break;
      case set_loc: location_ = read_pointer(cursor_, common_->address_encoding, *section_); break;
      default: return false;
    }
    return true;
  }

  bool edit_register(Instruction instruction, std::uint8_t low_bits) {
    using enum Instruction;
    const Cursor before = cursor_;
    const std::uint64_t number = instruction >= offset ? low_bits : cursor_.uleb();
    switch (instruction) {
      case offset:
      case offset_extended: set(number, Kind::at_offset, scaled(cursor_.uleb())); break;
      case offset_extended_sf: set(number, Kind::at_offset, scaled(cursor_.sleb())); break;
      case gnu_negative_offset_extended:
        set(number, Kind::at_offset, scaled(0 - cursor_.uleb()));
        break;
      case val_offset: set(number, Kind::offset, scaled(cursor_.uleb())); break;
      case val_offset_sf: set(number, Kind::offset, scaled(cursor_.sleb())); break;
      case undefined: set(number, Kind::undefined, 0); break;
      case same_value: set(number, Kind::same_value, 0); break;
      case in_register: set(number, Kind::in_register, unscaled()); break;
      case expression: set(number, Kind::at_expression, skip_expression()); break;
      case val_expression: set(number, Kind::expression, skip_expression()); break;
      case restore:
      case restore_extended:
        if (number < Registers::capacity) row_->registers[number] = initial_[number];
        break;
      default: cursor_ = before; return false;
    }
    return true;
  }

  bool edit_frame(Instruction instruction) {
    using enum Instruction;
    if (instruction == def_cfa || instruction == def_cfa_sf || instruction == def_cfa_register) {
      row_->cfa_register = static_cast<std::uint32_t>(narrow(unscaled()));
      row_->cfa_expression.reset();
    }
    switch (instruction) {
      case def_cfa:
      case def_cfa_offset: row_->cfa_offset = unscaled(); break;
      case def_cfa_sf:
      case def_cfa_offset_sf: row_->cfa_offset = scaled(cursor_.sleb()); break;
      case def_cfa_expression: row_->cfa_expression = skip_expression(); break;
      case aarch64_negate_ra_state:
        row_->return_address_is_signed = !row_->return_address_is_signed;
        break;
      case gnu_args_size: cursor_.uleb(); break;  // It matters only to a landing pad.
      case def_cfa_register:
      case nop: break;
      default: return false;
    }
    return true;
  }

  void set(std::uint64_t number, Kind kind, std::int64_t operand) {
    if (number < Registers::capacity) row_->registers[number] = {kind, narrow(operand)};
  }

  std::int64_t unscaled() { return static_cast<std::int64_t>(cursor_.uleb()); }

  std::int64_t scaled(std::uint64_t factor) const {
    return static_cast<std::int64_t>(factor * common_->data_alignment);
  }

  std::int32_t narrow(std::int64_t value) {
    if (!std::in_range<std::int32_t>(value)) cursor_.fail();
    return static_cast<std::int32_t>(value);
  }

  std::int32_t skip_expression() {
    const auto start = static_cast<std::int64_t>(cursor_.offset());
    cursor_.skip(cursor_.uleb());
    return narrow(start - row_->entry_offset);
  }

  const CallFrames::Section* section_;
  const CommonEntry* common_;
  std::uint64_t location_;
  std::uint64_t target_;
  FrameRow* row_;
  Cursor cursor_;
  std::array<RegisterRule, Registers::capacity> initial_{};
};

}  // namespace

bool compute_row(const CallFrames::Section& section, const CommonEntry& common,
                 const FunctionEntry& function, std::uint64_t address, FrameRow& row) {
  if (common.return_address >= Registers::capacity) return false;
  row = {.return_address = static_cast<std::uint8_t>(common.return_address),
         .is_signal_frame = common.is_signal_frame,
         .section = section.bytes,
         .entry_offset = static_cast<std::int64_t>(function.offset)};
  return Program(section, common, function.code.begin, address, row).run(function);
}

}  // namespace cairn::dwarf
