#include "dwarf/call_frames.hpp"

#include <algorithm>

#include "base/vector.hpp"
#include "dwarf/call_frames_entry.hpp"
#include "dwarf/encoding.hpp"

namespace cairn::dwarf {
namespace {

using Section = CallFrames::Section;

constexpr PointerEncoding storage_bits = 0x0f;
constexpr PointerEncoding base_bits = 0x70;
constexpr PointerEncoding from_itself = 0x10;
constexpr PointerEncoding from_section = 0x30;

// The only form of .eh_frame_hdr's table that linkers write: two signed 32-bit offsets a row.
constexpr PointerEncoding table_encoding = from_section | 0x0b;
struct TableRow {
  std::int32_t start;
  std::int32_t entry;
};

// An entry whose first field has been read. That field is a mark in a CIE, and in an FDE leads to
// its CIE.
struct Entry {
  Cursor body;
  std::optional<std::uint64_t> common_offset;  // Empty in a CIE.
};

Entry read_entry(Cursor& cursor, const Section& section) {
  auto [body, offset_size] = read_record(cursor);
  const std::uint64_t here = body.offset();
  if (section.format == CallFrames::Format::eh_frame) {
    const std::uint32_t distance = body.u32();
    return {body, distance != 0 ? std::optional(here - distance) : std::nullopt};
  }
  const std::uint64_t offset = body.sized(offset_size);
  const std::uint64_t mark = offset_size == 4 ? UINT32_MAX : UINT64_MAX;
  return {body, offset != mark ? std::optional(offset) : std::nullopt};
}

// Each letter after the "z" announces a field (LSB Core, "The Common Information Entry Format").
bool read_augmentation(std::string_view letters, Cursor data, const Section& section,
                       CommonEntry& common) {
  for (const char letter : letters) {
    switch (letter) {
      case 'R': common.address_encoding = data.u8(); break;
      case 'L': common.table_encoding = data.u8(); break;
      case 'P': read_pointer(data, data.u8() & storage_bits, section); break;
      case 'S': common.is_signal_frame = true; break;
      case 'B':
      case 'G': break;  // AArch64's marks, which have no data.
      default: return true;
    }
  }
  return !data.failed();
}

std::optional<CommonEntry> read_common(const Section& section, std::uint64_t offset) {
  Cursor cursor(section.bytes, offset);
  auto [body, common_offset] = read_entry(cursor, section);
  const std::uint8_t version = body.u8();
  if (common_offset || (version != 1 && version != 3 && version != 4)) return {};
  const std::string_view augmentation = body.c_string();
  if (version == 4 && (body.u8() != section.address_size || body.u8() != 0)) return {};

  CommonEntry common;
  common.code_alignment = body.uleb();
  common.data_alignment = body.sleb();
  common.return_address = version == 1 ? body.u8() : body.uleb();
  if (augmentation.starts_with('z')) {
    common.has_augmentation_data = true;
    const Cursor data = body.split(body.uleb());
    if (!read_augmentation(augmentation.substr(1), data, section, common)) return {};
  } else if (augmentation == "S") {  // GNU as, in .debug_frame.
    common.is_signal_frame = true;
  } else if (!augmentation.empty()) {
    return {};
  }
  if (body.failed()) return {};
  common.instructions = body;
  return common;
}

std::optional<FunctionEntry> read_function(std::uint64_t offset, Cursor body,
                                           const CommonEntry& common, const Section& section) {
  const std::uint64_t start = read_pointer(body, common.address_encoding, section);
  const std::uint64_t size = read_pointer(body, common.address_encoding & storage_bits, section);
  const Cursor augmentation = body.split(common.has_augmentation_data ? body.uleb() : 0);
  if (body.failed()) return {};
  return FunctionEntry{.offset = offset,
                       .code = {start, start + size},
                       .instructions = body,
                       .augmentation = augmentation};
}

// A pointer that is stored as 0 is null, whatever it counts from.
std::uint64_t exception_table(const CommonEntry& common, const FunctionEntry& function,
                              const Section& section) {
  if (!common.table_encoding) return 0;
  Cursor stored = function.augmentation;
  Cursor cursor = function.augmentation;
  if (read_pointer(stored, *common.table_encoding & storage_bits, section) == 0) return 0;
  return read_pointer(cursor, *common.table_encoding, section);
}

template <typename Visit>
void for_each_function(const Section& frames, Visit visit) {
  std::optional<std::uint64_t> common_offset;
  std::optional<CommonEntry> common;
  for (Cursor cursor(frames.bytes); !cursor.at_end();) {
    const std::uint64_t offset = cursor.offset();
    const Entry entry = read_entry(cursor, frames);
    if (!entry.common_offset || entry.body.failed()) continue;
    if (entry.common_offset != common_offset) {
      common_offset = entry.common_offset;
      common = read_common(frames, *entry.common_offset);
    }
    if (!common) continue;
    const auto function = read_function(offset, entry.body, *common, frames);
    if (function && !function->code.empty()) visit(*common, *function);
  }
}

struct Header {
  std::uint64_t frames_address = 0;
  std::optional<Bytes> table;
};

std::optional<Header> read_header(const Section& section) {
  Cursor cursor(section.bytes);
  const std::uint8_t version = cursor.u8();
  const PointerEncoding address_encoding = cursor.u8();
  const PointerEncoding count_encoding = cursor.u8();
  const PointerEncoding row_encoding = cursor.u8();
  Header header{.frames_address = read_pointer(cursor, address_encoding, section)};
  if (cursor.failed() || version != 1) return {};
  const std::uint64_t count = read_pointer(cursor, count_encoding, section);
  if (row_encoding == table_encoding && count > 0 &&
      count <= cursor.remaining() / sizeof(TableRow)) {
    header.table = cursor.bytes(count * sizeof(TableRow));
  }
  return header;
}

}  // namespace

std::uint64_t read_pointer(Cursor& cursor, PointerEncoding encoding, const Section& section) {
  std::uint64_t value = 0;
  switch (encoding & base_bits) {
    case 0: break;
    case from_itself: value = section.address + cursor.offset(); break;
    case from_section: value = section.address; break;
    default: cursor.fail();
  }
  switch (encoding & storage_bits) {
    case 0x00: value += cursor.sized(section.address_size); break;
    case 0x01: value += cursor.uleb(); break;
    case 0x02: value += cursor.u16(); break;
    case 0x03: value += cursor.u32(); break;
    case 0x04:
    case 0x0c: value += cursor.u64(); break;
    case 0x09: value += cursor.sleb(); break;
    case 0x0a: value += cursor.read<std::int16_t>(); break;
    case 0x0b: value += cursor.read<std::int32_t>(); break;
    default: cursor.fail();
  }
  return section.address_size == 4 ? static_cast<std::uint32_t>(value) : value;
}

Bytes FrameRow::expression(std::int32_t operand) const {
  Cursor cursor(section, entry_offset + operand);
  return cursor.bytes(cursor.uleb());
}

std::optional<std::uint64_t> CallFrames::frames_address(const Section& header) {
  const std::optional<Header> parsed = read_header(header);
  return parsed ? std::optional(parsed->frames_address) : std::nullopt;
}

std::optional<CallFrames> CallFrames::with_header(const Section& frames, const Section& header) {
  const std::optional<Header> parsed = read_header(header);
  if (!parsed || !parsed->table) return {};
  CallFrames result;
  result.frames_ = frames;
  result.header_table_ = *parsed->table;
  result.header_address_ = header.address;
  return result;
}

CallFrames CallFrames::indexed(const Section& frames, AddressRange code, Arena& arena) {
  Vector<IndexEntry> index(arena);
  for_each_function(frames, [&](const CommonEntry&, const FunctionEntry& function) {
    if (code.contains(function.code.begin)) {
      index.push_back({.start = function.code.begin, .offset = function.offset});
    }
  });
  std::sort(index.begin(), index.end(),
            [](const IndexEntry& a, const IndexEntry& b) { return a.start < b.start; });
  CallFrames result;
  result.frames_ = frames;
  result.index_ = index.span();
  return result;
}

std::span<CallFrames::Described> CallFrames::list(const Section& frames, Arena& arena) {
  Vector<Described> all(arena);
  for_each_function(frames, [&](const CommonEntry& common, const FunctionEntry& function) {
    FrameRow row;
    if (!compute_row(frames, common, function, function.code.begin, row)) return;
    all.push_back({.code = function.code,
                   .first_offset = row.cfa_expression ? 0 : row.cfa_offset,
                   .exception_table = exception_table(common, function, frames)});
  });
  return all.span();
}

std::optional<std::uint64_t> CallFrames::last_entry_starting_by(std::uint64_t address) const {
  const auto at = [this](std::size_t position) -> IndexEntry {
    if (!index_.empty()) return index_[position];
    const auto row = load<TableRow>(&header_table_[position * sizeof(TableRow)]);
    return {.start = header_address_ + row.start,
            .offset = header_address_ + row.entry - frames_.address};
  };
  std::size_t count = index_.empty() ? header_table_.size() / sizeof(TableRow) : index_.size();
  if (count == 0 || at(0).start > address) return {};
  std::size_t first = 0;
  for (; count > 1; count -= count / 2) {
    if (at(first + count / 2).start <= address) first += count / 2;
  }
  return at(first).offset;
}

RowSearch CallFrames::find_row(std::uint64_t address, FrameRow& row) const {
  const std::optional<std::uint64_t> offset = last_entry_starting_by(address);
  if (!offset) return RowSearch::absent;
  Cursor cursor(frames_.bytes, *offset);
  const Entry entry = read_entry(cursor, frames_);
  if (!entry.common_offset) return RowSearch::damaged;
  const std::optional<CommonEntry> common = read_common(frames_, *entry.common_offset);
  if (!common) return RowSearch::damaged;
  const auto function = read_function(*offset, entry.body, *common, frames_);
  if (!function) return RowSearch::damaged;
  if (!function->code.contains(address)) return RowSearch::absent;
  return compute_row(frames_, *common, *function, address, row) ? RowSearch::found
                                                                : RowSearch::damaged;
}

}  // namespace cairn::dwarf
