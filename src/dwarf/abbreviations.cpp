#include "dwarf/abbreviations.hpp"

#include <algorithm>

namespace cairn::dwarf {
namespace {

Abbreviation read_abbreviation(Cursor& cursor, std::uint64_t code, const FormSizes& sizes) {
  Abbreviation abbreviation{.code = static_cast<std::uint32_t>(code),
                            .tag = static_cast<Tag>(cursor.uleb()),
                            .has_children = cursor.u8() != 0};
  Cursor fields = cursor;
  unsigned size = 0;  // Sticks at `varies`.
  for (Field field = read_field(cursor); field.form != Form::none; field = read_field(cursor)) {
    if (field.attribute == Attribute::sibling) {
      abbreviation.has_sibling = true;
      if (field.form == Form::ref4) abbreviation.sibling_at = static_cast<std::uint8_t>(size);
    }
    abbreviation.has_code |=
        field.attribute == Attribute::low_pc || field.attribute == Attribute::ranges;
    size = std::min<unsigned>(size + sizes.of(field.form), Abbreviation::varies);
  }
  const Bytes bytes = fields.bytes(cursor.offset() - fields.offset());
  abbreviation.fields = bytes.data();
  abbreviation.fields_size = static_cast<std::uint32_t>(bytes.size());
  abbreviation.size = static_cast<std::uint8_t>(size);
  return abbreviation;
}

}  // namespace

const Abbreviations* Abbreviations::read(object::SectionData& section, std::uint64_t offset,
                                         const FormSizes& sizes, Vector<Abbreviation>& workbench) {
  const bool whole = read_list(section, offset, [&](Cursor& cursor) {
    workbench.clear();
    while (const std::uint64_t code = cursor.uleb()) {
      workbench.push_back(read_abbreviation(cursor, code, sizes));
    }
  });
  if (!whole) return nullptr;
  const auto by_code = [](const Abbreviation& a, const Abbreviation& b) { return a.code < b.code; };
  if (!std::is_sorted(workbench.begin(), workbench.end(), by_code)) {
    std::sort(workbench.begin(), workbench.end(), by_code);
  }
  return workbench.arena().make<Abbreviations>(workbench.copy());
}

const Abbreviation* Abbreviations::search(std::uint64_t code) const {
  const auto found = std::partition_point(by_code_.begin(), by_code_.end(),
                                          [&](const Abbreviation& it) { return it.code < code; });
  return found != by_code_.end() && found->code == code ? &*found : nullptr;
}

}  // namespace cairn::dwarf
