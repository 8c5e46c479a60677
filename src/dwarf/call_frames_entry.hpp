// The two records of call frame information (DWARF 5, section 6.4.1), parsed.
#pragma once

#include <cstdint>

#include "base/cursor.hpp"
#include "dwarf/call_frames.hpp"

namespace cairn::dwarf {

// DW_EH_PE_*: the low four bits say how a pointer is stored, the next three what it counts from.
using PointerEncoding = std::uint8_t;

struct CommonEntry {
  std::uint64_t code_alignment = 0;
  std::int64_t data_alignment = 0;
  std::uint64_t return_address = 0;
  PointerEncoding address_encoding = 0;
  std::optional<PointerEncoding> table_encoding;  // Of the address of an exception table.
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
  Cursor instructions;
};

struct FunctionEntry {
  std::uint64_t offset = 0;
  AddressRange code;
  Cursor instructions;
  Cursor augmentation;
};

// Fails `cursor`, which must count from the start of `section`, on an unknown encoding.
std::uint64_t read_pointer(Cursor& cursor, PointerEncoding encoding,
                           const CallFrames::Section& section);

// Runs both entries' instructions as far as `address`. False when they are damaged.
bool compute_row(const CallFrames::Section& section, const CommonEntry& common,
                 const FunctionEntry& function, std::uint64_t address, FrameRow& row);

}  // namespace cairn::dwarf
