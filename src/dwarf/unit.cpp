#include "dwarf/unit.hpp"

#include "dwarf/units.hpp"

namespace cairn::dwarf {

std::string_view Unit::string(Value value) const {
  const auto string_at = [this](object::SectionData& section, std::uint64_t where) {
    const std::string_view text = section.string_at(where);
    if (text.data() == nullptr) report_damage(section, where);
    return text;
  };
  switch (value.form) {
    case Form::string: return as_text(value.block());
    case Form::strp: return string_at(sections->str, value.number);
    case Form::line_strp: return string_at(sections->line_str, value.number);
    case Form::strp_sup:
    case Form::gnu_strp_alt:
      if (sections->supplementary == nullptr) return {};
      return string_at(sections->supplementary->str, value.number);
    case Form::strx:
    case Form::strx1:
    case Form::strx2:
    case Form::strx3:
    case Form::strx4:
    case Form::gnu_str_index:
      return string_at(sections->str, element(sections->str_offsets, str_offsets_base, value.number,
                                              encoding.offset_size));
    default: return {};
  }
}

std::optional<std::uint64_t> Unit::address(Value value) const {
  switch (value.form) {
    case Form::addr: return value.number;
    case Form::addrx:
    case Form::addrx1:
    case Form::addrx2:
    case Form::addrx3:
    case Form::addrx4:
    case Form::gnu_addr_index: return address_at(value.number);
    default: return {};
  }
}

std::uint64_t Unit::address_at(std::uint64_t index) const {
  return element(linked().sections->addr, linked().addr_base, index, encoding.address_size);
}

std::uint64_t Unit::element(object::SectionData& section, std::uint64_t base, std::uint64_t index,
                            std::uint8_t size) const {
  const std::uint64_t where = base + index * size;
  Cursor cursor(section.part(where, size), where);
  const std::uint64_t number = cursor.sized(size);
  if (!cursor.failed()) return number;
  report_damage(section, where);
  return UINT64_MAX;  // Neither an offset nor an address, where 0 could be both.
}

void Unit::report_damage(const object::SectionData& section, std::uint64_t where) const {
  owner->report_damage(section, where);
}

}  // namespace cairn::dwarf
