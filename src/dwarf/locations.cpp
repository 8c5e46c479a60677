#include "dwarf/locations.hpp"

namespace cairn::dwarf {
namespace {

enum class ListEntry : std::uint8_t {
  end_of_list,
  base_addressx,
  startx_endx,
  startx_length,
  offset_pair,
  default_location,
  base_address,
  start_end,
  start_length,
};

constexpr AddressRange everywhere = {0, UINT64_MAX};

// GNU's split DWARF 4 has the first four kinds of entry, with lengths of fixed width.
void read_entries(const Unit& unit, Cursor& cursor, Vector<RangedExpression>& locations) {
  const bool is_standard = unit.encoding.version >= 5;
  const auto address = [&] { return cursor.sized(unit.encoding.address_size); };
  const auto indexed = [&] { return unit.address_at(cursor.uleb()); };
  const auto sized = [&](std::uint64_t begin) {
    return AddressRange{begin, begin + (is_standard ? cursor.uleb() : cursor.u32())};
  };
  std::optional<Bytes> otherwise;
  for (std::uint64_t base = unit.base_address;;) {
    AddressRange range;
    switch (static_cast<ListEntry>(cursor.u8())) {
      case ListEntry::end_of_list:
        if (otherwise) locations.push_back({everywhere, *otherwise});
        return;
      case ListEntry::base_addressx: base = indexed(); continue;
      case ListEntry::base_address: base = address(); continue;
      case ListEntry::default_location: otherwise = cursor.bytes(cursor.uleb()); continue;
      case ListEntry::startx_endx: range = {indexed(), indexed()}; break;
      case ListEntry::startx_length: range = sized(indexed()); break;
      case ListEntry::offset_pair: range = {base + cursor.uleb(), base + cursor.uleb()}; break;
      case ListEntry::start_end: range = {address(), address()}; break;
      case ListEntry::start_length: range = sized(address()); break;
      default: cursor.fail(); return;
    }
    locations.push_back({range, cursor.bytes(is_standard ? cursor.uleb() : cursor.u16())});
  }
}

void read_pairs(const Unit& unit, Cursor& cursor, Vector<RangedExpression>& locations) {
  const std::uint8_t size = unit.encoding.address_size;
  const std::uint64_t selects_base = UINT64_MAX >> (64 - 8 * size);
  for (std::uint64_t base = unit.base_address;;) {
    const std::uint64_t begin = cursor.sized(size);
    const std::uint64_t end = cursor.sized(size);
    if (begin == 0 && end == 0) return;
    if (begin == selects_base) {
      base = end;
    } else {
      locations.push_back({{base + begin, base + end}, cursor.bytes(cursor.u16())});
    }
  }
}

}  // namespace

void append_locations(const Unit& unit, Value value, Vector<RangedExpression>& locations) {
  if (!value) return;
  if (value.data != nullptr) {
    locations.push_back({everywhere, value.block()});
    return;
  }
  const bool is_standard = unit.encoding.version >= 5;
  const bool is_split = &unit.linked() != &unit;
  object::SectionData& section = is_standard ? unit.sections->loclists : unit.sections->loc;
  std::uint64_t offset = value.number;
  if (value.form == Form::loclistx) {
    // A split unit's table, like that of its ranges, starts just after the section's header.
    const std::uint64_t base =
        is_split ? unit.rnglists_base : Entry::root_of(unit).find(Attribute::loclists_base).number;
    offset = base + unit.element(section, base, value.number, unit.encoding.offset_size);
  }
  const std::size_t before = locations.size();
  const bool whole = read_list(section, offset, [&](Cursor& cursor) {
    locations.truncate(before);
    (is_standard || is_split ? read_entries : read_pairs)(unit, cursor, locations);
  });
  if (whole) return;
  locations.truncate(before);
  unit.report_damage(section, offset);
}

}  // namespace cairn::dwarf
