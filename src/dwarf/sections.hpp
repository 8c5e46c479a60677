// The DWARF sections of one module. This is all that threads share when they read it together.
#pragma once

#include <optional>
#include <span>

#include "object/module.hpp"
#include "object/section_data.hpp"

namespace cairn::dwarf {

struct Unit;

struct Sections {
  // Null when the arena is exhausted. Reads nothing yet.
  static Sections* create(const object::Module& module, Arena& arena);

  // Those of a .dwo or .dwp file.
  static Sections* create_split(const object::ObjectFile& file, Arena& arena);

  object::SectionData abbrev;
  object::SectionData addr;
  object::SectionData aranges;
  object::SectionData info;
  object::SectionData line;
  object::SectionData line_str;
  object::SectionData loc;
  object::SectionData loclists;
  object::SectionData ranges;
  object::SectionData rnglists;
  object::SectionData str;
  object::SectionData str_offsets;

  const object::Module* module = nullptr;
  Sections* supplementary = nullptr;
  const Unit* skeleton = nullptr;      // Of the split unit that these hold.
  std::span<const AddressRange> code;  // The module's executable sections.

  // A linker that discards a function keeps its DWARF, and moves it to an address that holds no
  // code: 0, 1 or near it (GNU ld, gold, lld), or the top of memory. A large one then seems to
  // overlap live code, so only its start gives it away.
  bool is_live(std::uint64_t start) const {
    for (const AddressRange& range : code) {
      if (range.contains(start)) return true;
    }
    return false;
  }

  // Inflates about as much of the sections other than .debug_info as its first `size` bytes refer
  // to. All are in link order. One thread can do this while another inflates .debug_info.
  void inflate_others_for(std::uint64_t size);

  // The first section that could not be inflated.
  std::optional<Error> problem() const;
};

}  // namespace cairn::dwarf
