// Split DWARF (DWARF 5, appendix F; GNU's extension before that). With -gsplit-dwarf the linker
// sees only a skeleton of each unit, with its lines and addresses. The entries stay in a .dwo file
// beside the object file, or are gathered into one .dwp package beside the program.
#pragma once

#include <cstdint>
#include <optional>

#include "dwarf/unit.hpp"

namespace cairn::dwarf {

class SplitFiles {
 public:
  SplitFiles(const object::Module& module, Arena& arena) : module_(&module), arena_(&arena) {}

  // Calls `accept(sections)` for each place that may hold the rest of `skeleton`, until it is true.
  template <typename Accept>
  void find(const Unit& skeleton, Accept accept) {
    if (Sections* sections = in_package(skeleton); sections != nullptr && accept(*sections)) return;
    bool is_stale = false;
    for (int place = 0; place < places; ++place) {
      Sections* sections = in_own_file(skeleton, place);
      if (sections != nullptr && accept(*sections)) return;
      is_stale |= sections != nullptr;
    }
    note_missing(skeleton, is_stale);
  }

  // The first file that was not found.
  const std::optional<Error>& missing() const { return missing_; }

 private:
  static constexpr int places = 3;

  void open_package();
  Sections* in_package(const Unit& skeleton);
  Sections* in_own_file(const Unit& skeleton, int place);
  void note_missing(const Unit& skeleton, bool is_stale);

  const object::Module* module_;
  Arena* arena_;
  bool looked_for_package_ = false;
  Sections* package_ = nullptr;
  Bytes package_index_;
  std::optional<Error> missing_;
};

}  // namespace cairn::dwarf
