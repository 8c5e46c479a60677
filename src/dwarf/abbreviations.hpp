// .debug_abbrev (DWARF 5, section 7.5.3). An entry in .debug_info is a code and bare values; the
// abbreviation with that code gives its tag, and the attribute and form of each value.
//
// Most entries are only stepped over, so each abbreviation works out once how to do that quickly.
#pragma once

#include <cstdint>
#include <span>

#include "base/vector.hpp"
#include "dwarf/forms.hpp"

namespace cairn::dwarf {

struct Abbreviation {
  static constexpr std::uint8_t varies = FormSizes::varies;

  const std::uint8_t* fields = nullptr;  // In the section, where they are as compact as can be.
  std::uint32_t fields_size = 0;
  std::uint32_t code = 0;
  Tag tag = Tag::none;
  std::uint8_t size = varies;        // Of all the values together.
  std::uint8_t sibling_at = varies;  // Where among them a 4-byte DW_AT_sibling is.
  bool has_children = false;
  bool has_sibling = false;
  bool has_code = false;  // DW_AT_low_pc or DW_AT_ranges.
};

struct Field {
  Attribute attribute = Attribute::none;
  Form form = Form::none;  // `none` after the last field.
  std::int64_t constant = 0;
};

inline Field read_field(Cursor& fields) {
  Field field{.attribute = static_cast<Attribute>(fields.uleb()),
              .form = static_cast<Form>(fields.uleb())};
  if (field.form == Form::implicit_const) field.constant = fields.sleb();
  return field;
}

class Abbreviations {
 public:
  // Null when the table is damaged or the arena is exhausted.
  static const Abbreviations* read(object::SectionData& section, std::uint64_t offset,
                                   const FormSizes& sizes, Vector<Abbreviation>& workbench);

  explicit Abbreviations(std::span<const Abbreviation> by_code) : by_code_(by_code) {}

  // Null for an unknown code.
  const Abbreviation* find(std::uint64_t code) const {
    // Compilers number them from 1, in order.
    if (code - 1 < by_code_.size() && by_code_[code - 1].code == code) [[likely]] {
      return &by_code_[code - 1];
    }
    return search(code);
  }

 private:
  const Abbreviation* search(std::uint64_t code) const;

  std::span<const Abbreviation> by_code_;
};

}  // namespace cairn::dwarf
