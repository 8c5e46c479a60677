// Call frame information (DWARF 5, section 6.4): how to find a function's caller from any of its
// instructions.
//
// Think of a table with a row for each instruction. A row says how to compute the CFA (canonical
// frame address: the stack pointer just before the call), and where each of the caller's registers
// is now. The table is stored as one small program for each function, in an FDE (frame description
// entry); what many FDEs share is in a CIE (common information entry).
//
// .eh_frame is the copy that is loaded, for exceptions (LSB Core, "Exception Frames"). It differs
// from .debug_frame in how an FDE refers to its CIE and in having several encodings of addresses,
// and the linker usually sorts an index of it into .eh_frame_hdr.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/address.hpp"
#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "base/registers.hpp"

namespace cairn::dwarf {

// Where the caller's value of one register is.
struct RegisterRule {
  enum class Kind : std::uint8_t {
    unspecified,    // As the calling convention has it.
    undefined,      // Lost. For the return address: there is no caller.
    same_value,     // Still in the register.
    at_offset,      // *(CFA + operand)
    offset,         // CFA + operand
    in_register,    // The register numbered `operand`.
    at_expression,  // *expression(CFA)
    expression,     // expression(CFA)
  };

  Kind kind = Kind::unspecified;
  std::int32_t operand = 0;
};

struct FrameRow {
  // CFA = register + offset, unless there is an expression.
  std::uint32_t cfa_register = Registers::capacity;
  std::optional<std::int32_t> cfa_expression;
  std::int64_t cfa_offset = 0;

  std::array<RegisterRule, Registers::capacity> registers{};
  std::uint8_t return_address = 0;        // Which of `registers` describes it.
  bool is_signal_frame = false;           // The "caller" was interrupted; it made no call.
  bool return_address_is_signed = false;  // AArch64's pointer authentication.

  // The expression that an operand stands for.
  Bytes expression(std::int32_t operand) const;

  Bytes section;
  std::int64_t entry_offset = 0;  // Of the FDE. An expression's operand counts from here.
};

enum class RowSearch : std::uint8_t { absent, found, damaged };

// One section of call frame information. Once it is made, threads may share it.
class CallFrames {
 public:
  enum class Format : std::uint8_t { eh_frame, debug_frame };

  struct Section {
    Bytes bytes;
    std::uint64_t address = 0;  // Of the first byte, when it is loaded.
    Format format = Format::eh_frame;
    std::uint8_t address_size = 8;
  };

  // Has no rows.
  CallFrames() = default;

  // The address of the .eh_frame that an .eh_frame_hdr belongs to.
  static std::optional<std::uint64_t> frames_address(const Section& header);

  // Uses the linker's index, and so needs no memory. Empty when `header` holds no usable index.
  static std::optional<CallFrames> with_header(const Section& frames, const Section& header);

  // Reads every entry, to make an index. Those that start outside `code` are left out: a linker
  // that drops a function leaves its .debug_frame entry behind, at or near address 0.
  static CallFrames indexed(const Section& frames, AddressRange code, Arena& arena);

  struct Described {
    AddressRange code;
    std::int64_t first_offset = 0;      // Of the CFA from its register, at the first instruction.
    std::uint64_t exception_table = 0;  // The address of its LSDA, or 0.
  };

  // The code of each entry, in the section's order.
  static std::span<Described> list(const Section& frames, Arena& arena);

  RowSearch find_row(std::uint64_t address, FrameRow& row) const;

 private:
  struct IndexEntry {
    std::uint64_t start;
    std::uint64_t offset;
  };

  std::optional<std::uint64_t> last_entry_starting_by(std::uint64_t address) const;

  Section frames_;
  Bytes header_table_;
  std::uint64_t header_address_ = 0;
  std::span<const IndexEntry> index_;
};

}  // namespace cairn::dwarf
