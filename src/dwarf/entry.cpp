#include "dwarf/entry.hpp"

#include <algorithm>

#include "dwarf/units.hpp"

namespace cairn::dwarf {

Value Entry::find(Attribute wanted) const {
  Value found;
  for_each_attribute([&](Attribute attribute, Value value) {
    if (attribute == wanted) found = value;
  });
  return found;
}

Entry Entry::follow(Value reference) const {
  const auto in_section = [this](Sections* sections, std::uint64_t offset) {
    if (sections == nullptr) return Entry();
    const bool is_local = sections == unit_->sections && unit_->contains(offset);
    const Unit* unit = is_local ? unit_ : unit_->owner->containing(*sections, offset);
    return unit != nullptr ? Entry(*unit, offset) : Entry();
  };
  switch (reference.form) {
    case Form::ref1:
    case Form::ref2:
    case Form::ref4:
    case Form::ref8:
    case Form::ref_udata:
      return {*unit_, unit_->offset + std::min(reference.number, unit_->bytes.size())};
    case Form::ref_addr: return in_section(unit_->sections, reference.number);
    case Form::ref_sup4:
    case Form::ref_sup8:
    case Form::gnu_ref_alt: return in_section(unit_->sections->supplementary, reference.number);
    default: return {};
  }
}

std::uint64_t Entry::sibling() const {
  if (!abbreviation_->has_sibling) return 0;
  const std::uint64_t distance =
      abbreviation_->sibling_at != Abbreviation::varies
          ? Cursor(unit_->bytes, values_ + abbreviation_->sibling_at).u32()
          : find(Attribute::sibling).number;
  const std::uint64_t target = unit_->offset + distance;
  return target > values_ && target <= unit_->bytes.size() ? target : 0;
}

std::uint64_t Entry::skip_values() const {
  Cursor fields(Bytes(abbreviation_->fields, abbreviation_->fields_size));
  Cursor values(unit_->bytes, values_);
  for (Field field = read_field(fields); field.form != Form::none; field = read_field(fields)) {
    unit_->forms.skip(values, field.form);
  }
  return values.failed() ? give_up() : values.offset();
}

std::uint64_t Entry::give_up() const {
  unit_->report_damage(unit_->sections->info, offset_);
  return unit_->bytes.size();
}

}  // namespace cairn::dwarf
