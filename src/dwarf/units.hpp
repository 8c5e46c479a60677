// Finds the units of a module by offset, and reads each one's header once.
#pragma once

#include <cstdint>
#include <optional>

#include "base/integer_map.hpp"
#include "base/vector.hpp"
#include "dwarf/split_units.hpp"
#include "dwarf/unit.hpp"

namespace cairn::dwarf {

class Units {
 public:
  Units(Sections& sections, Arena& arena);

  // The unit that starts at `offset`; for a skeleton, its split unit if that is found. Null for
  // damage.
  const Unit* at(Sections& file, std::uint64_t offset);

  // The same, and the unit that holds the entry at `offset`, but a skeleton as it is.
  const Unit* as_stored(Sections& file, std::uint64_t offset);
  const Unit* containing(Sections& file, std::uint64_t offset);

  // Calls `visit(offset)` for each unit of the module, but not of its supplementary file.
  template <typename Visit>
  void for_each_offset(Visit visit) {
    for (std::size_t index = 0; index < main_.starts.size() || find_next(*sections_); ++index) {
      visit(main_.starts[index]);
    }
  }

  // Calls `visit(unit)` for each that can be read.
  template <typename Visit>
  void for_each(Visit visit) {
    for_each_offset([&](std::uint64_t offset) {
      if (const Unit* unit = at(*sections_, offset)) visit(*unit);
    });
  }

  Sections& sections() const { return *sections_; }

  // Only the first is kept.
  void report_damage(const object::SectionData& section, std::uint64_t offset);
  const std::optional<Error>& damage() const { return damage_; }
  const std::optional<Error>& missing_file() const { return split_files_.missing(); }

 private:
  struct File {
    explicit File(Arena& arena) : units(arena), abbreviations(arena), starts(arena) {}

    IntegerMap<const Unit*> units;
    IntegerMap<const Abbreviations*> abbreviations;
    Vector<std::uint64_t> starts;  // Of the units before `next_start`.
    std::uint64_t next_start = 0;
  };

  File& state_of(const Sections& file);
  const Unit* split_unit_of(const Unit& skeleton);
  bool find_next(Sections& file);
  const Unit* read(Sections& file, std::uint64_t offset);

  Sections* sections_;
  File main_;
  File supplementary_;
  SplitFiles split_files_;
  IntegerMap<File*> split_states_;       // By the address of their sections.
  IntegerMap<const Unit*> split_units_;  // By the offset of their skeletons.
  Vector<Abbreviation> workbench_;
  std::optional<Error> damage_;
};

}  // namespace cairn::dwarf
