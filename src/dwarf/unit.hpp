// .debug_info is a series of units, one for each source file that was compiled (DWARF 5, section
// 7.5.1). A unit is a header and a tree of entries. The root entry says where the unit's share of
// the other sections begins, so values that point into those are followed here.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "dwarf/abbreviations.hpp"
#include "dwarf/forms.hpp"
#include "dwarf/sections.hpp"

namespace cairn::dwarf {

class Units;

struct Unit {
  Units* owner = nullptr;
  Sections* sections = nullptr;
  Bytes bytes;  // From the start of the section to the end of the unit.
  std::uint64_t offset = 0;
  std::uint64_t root_offset = 0;
  Encoding encoding;
  FormSizes forms;
  const Abbreviations* abbreviations = nullptr;

  // From the root entry.
  Tag tag = Tag::none;
  Language language = Language::unknown;
  Value folder;  // Where the compiler ran.
  std::optional<std::uint64_t> line_offset;
  std::uint64_t base_address = 0;
  std::uint64_t addr_base = 0;
  std::uint64_t str_offsets_base = 0;
  std::uint64_t rnglists_base = 0;

  // Of a skeleton; the ID is its split unit's too.
  Value split_name;
  std::uint64_t split_id = 0;
  std::uint64_t split_ranges_base = 0;

  // The unit that the linker saw, and so has the lines and addresses: this one or its skeleton.
  const Unit& linked() const { return sections->skeleton != nullptr ? *sections->skeleton : *this; }

  bool contains(std::uint64_t entry) const { return root_offset <= entry && entry < bytes.size(); }

  // Empty for a value that is no string, or that points nowhere.
  std::string_view string(Value value) const;

  // Nothing for a value that is no address.
  std::optional<std::uint64_t> address(Value value) const;
  std::uint64_t address_at(std::uint64_t index) const;

  // Element `index` of a table of `size`-byte numbers at `base`.
  std::uint64_t element(object::SectionData& section, std::uint64_t base, std::uint64_t index,
                        std::uint8_t size) const;

  void report_damage(const object::SectionData& section, std::uint64_t where) const;
};

}  // namespace cairn::dwarf
