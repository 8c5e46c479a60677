// How wide things are in one DWARF record, and the length field that begins most records.
#pragma once

#include <cstdint>

#include "base/cursor.hpp"
#include "object/section_data.hpp"

namespace cairn::dwarf {

struct Encoding {
  std::uint16_t version = 0;
  std::uint8_t address_size = 0;
  std::uint8_t offset_size = 0;  // 4, or 8 in 64-bit DWARF.

  bool operator==(const Encoding&) const = default;
};

// A record that starts with its own length (DWARF 5, section 7.4).
struct Record {
  Cursor body;  // Failed when the length is not to be believed.
  std::uint8_t offset_size = 4;

  std::uint64_t end() const { return body.offset() + body.remaining(); }
};

struct InitialLength {
  std::uint64_t length;
  std::uint8_t offset_size;
};

inline InitialLength read_initial_length(Cursor& cursor) {
  const std::uint32_t length = cursor.u32();
  if (length == 0xffffffff) return {.length = cursor.u64(), .offset_size = 8};
  return {.length = length, .offset_size = 4};
}

inline Record read_record(Cursor& cursor) {
  const auto [length, offset_size] = read_initial_length(cursor);
  return {.body = cursor.split(length), .offset_size = offset_size};
}

// Inflates no further than the record's end.
inline Record record_at(object::SectionData& section, std::uint64_t offset) {
  constexpr std::uint64_t longest_length_field = 12;
  Cursor peek(section.part(offset, longest_length_field), offset);
  const std::uint64_t length = read_initial_length(peek).length;
  Cursor cursor(section.part(offset, peek.offset() - offset + length), offset);
  return read_record(cursor);
}

// Reads a list that does not say how long it is, inflating little more than it needs.
// `read(cursor)` is called again whenever it runs off the inflated part. False when the list is
// damaged.
template <typename Read>
bool read_list(object::SectionData& section, std::uint64_t offset, Read read) {
  if (offset >= section.size()) return false;
  for (std::uint64_t wanted = offset + 4096;;) {
    const Bytes known = section.part(offset, wanted - offset);
    Cursor cursor(known, offset);
    read(cursor);
    if (!cursor.failed()) return true;
    if (known.size() < wanted || known.size() == section.size()) return false;
    wanted = known.size() + (known.size() - offset);
  }
}

}  // namespace cairn::dwarf
