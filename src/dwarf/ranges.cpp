#include "dwarf/ranges.hpp"

namespace cairn::dwarf {
namespace {

enum class ListEntry : std::uint8_t {
  end_of_list,
  base_addressx,
  startx_endx,
  startx_length,
  offset_pair,
  base_address,
  start_end,
  start_length,
};

class RangeReader {
 public:
  RangeReader(const Unit& unit, std::uint32_t id, Vector<IndexedRange>& ranges)
      : unit_(&unit), id_(id), ranges_(&ranges) {}

  void add(std::uint64_t begin, std::uint64_t end) {
    if (begin < end && unit_->sections->is_live(begin)) {
      ranges_->push_back({.range = {begin, end}, .id = id_});
    }
  }

  void add_list(Value list) {
    const Encoding encoding = unit_->encoding;
    object::SectionData& section =
        encoding.version >= 5 ? unit_->sections->rnglists : unit_->linked().sections->ranges;
    std::uint64_t offset = list.number;
    if (encoding.version < 5 && &unit_->linked() != unit_) {
      offset += unit_->linked().split_ranges_base;
    }
    if (list.form == Form::rnglistx) {
      const std::uint64_t base = unit_->rnglists_base;
      offset = base + unit_->element(section, base, list.number, encoding.offset_size);
    }
    const std::size_t before = ranges_->size();
    const bool whole = read_list(section, offset, [&](Cursor& cursor) {
      ranges_->truncate(before);
      base_ = unit_->base_address;
      base_is_live_ = true;
      encoding.version >= 5 ? read_entries(cursor) : read_pairs(cursor);
    });
    if (whole) return;
    ranges_->truncate(before);
    unit_->report_damage(section, offset);
  }

 private:
  void read_entries(Cursor& cursor) {
    const auto address = [&] { return cursor.sized(unit_->encoding.address_size); };
    const auto indexed = [&] { return unit_->address_at(cursor.uleb()); };
    for (;;) {
      const auto kind = static_cast<ListEntry>(cursor.u8());
      std::uint64_t begin = 0;
      switch (kind) {
        case ListEntry::end_of_list: return;
        case ListEntry::base_addressx: set_base(indexed()); break;
        case ListEntry::base_address: set_base(address()); break;
        case ListEntry::offset_pair:
          begin = cursor.uleb();
          add_offsets(begin, cursor.uleb());
          break;
        case ListEntry::startx_endx:
          begin = indexed();
          add(begin, indexed());
          break;
        case ListEntry::start_end:
          begin = address();
          add(begin, address());
          break;
        case ListEntry::startx_length:
        case ListEntry::start_length:
          begin = kind == ListEntry::start_length ? address() : indexed();
          add(begin, begin + cursor.uleb());
          break;
        default: cursor.fail(); return;
      }
    }
  }

  void read_pairs(Cursor& cursor) {
    const std::uint8_t size = unit_->encoding.address_size;
    const std::uint64_t selects_base = UINT64_MAX >> (64 - 8 * size);
    for (;;) {
      const std::uint64_t begin = cursor.sized(size);
      const std::uint64_t end = cursor.sized(size);
      if (begin == 0 && end == 0) return;
      if (begin == selects_base) {
        base_ = end;  // clang goes back to absolute addresses by a base of 0, so that is not dead.
      } else {
        add_offsets(begin, end);
      }
    }
  }

  // Offsets from a discarded function's start could land in live code.
  void set_base(std::uint64_t base) {
    base_ = base;
    base_is_live_ = unit_->sections->is_live(base);
  }

  void add_offsets(std::uint64_t begin, std::uint64_t end) {
    if (base_is_live_) add(base_ + begin, base_ + end);
  }

  const Unit* unit_;
  std::uint32_t id_;
  Vector<IndexedRange>* ranges_;
  std::uint64_t base_ = 0;
  bool base_is_live_ = true;
};

}  // namespace

void append_ranges(const Entry& entry, std::uint32_t id, Vector<IndexedRange>& ranges) {
  Value low;
  Value high;
  Value list;
  entry.for_each_attribute([&](Attribute attribute, Value value) {
    if (attribute == Attribute::low_pc) low = value;
    if (attribute == Attribute::high_pc) high = value;
    if (attribute == Attribute::ranges) list = value;
  });
  if (!list && !high) return;

  const Unit& unit = entry.unit();
  RangeReader reader(unit, id, ranges);
  if (list) {
    reader.add_list(list);
  } else if (const std::optional<std::uint64_t> begin = unit.address(low)) {
    // Since DWARF 4 the end may be given as a size.
    reader.add(*begin, unit.address(high).value_or(*begin + high.number));
  }
}

std::optional<std::uint64_t> entry_address(const Entry& entry, Vector<IndexedRange>& workbench) {
  workbench.clear();
  append_ranges(entry, 0, workbench);
  if (workbench.empty()) return {};
  // GCC's DW_AT_entry_pc is often in none of the ranges, and then no frame would show the call.
  if (const auto stated = entry.unit().address(entry.find(Attribute::entry_pc))) {
    for (const IndexedRange& part : workbench) {
      if (part.range.contains(*stated)) return stated;
    }
  }
  return workbench[0].range.begin;
}

}  // namespace cairn::dwarf
