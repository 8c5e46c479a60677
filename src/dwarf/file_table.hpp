// The source files that a unit's lines and entries refer to by number (DWARF 5, section 6.2.4).
//
// The header of a line program lists folders, then files. Before DWARF 5 both count from 1, and
// folder 0 means the compiler's. Since then both count from 0, and the header says which fields
// each element has. A C++ unit lists hundreds, so a path is put together only when asked for.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/text.hpp"
#include "dwarf/line_program.hpp"

namespace cairn::dwarf {

class FileTable {
 public:
  FileTable(const Unit& unit, const LineProgram& program, Arena& arena);

  // One more than the highest file number.
  std::uint32_t size() const { return static_cast<std::uint32_t>(files_.elements.size()); }

  // Both are empty for a number that names no file. The name is often only the path's last part.
  std::string_view path(std::uint64_t file, Text& workbench);
  std::string_view name(std::uint64_t file) const;

 private:
  struct Element {
    const char* path;  // Null until asked for.
    std::uint32_t path_size;
    std::uint32_t position;  // One more than its offset in the lists; 0 for an unused number.
  };

  struct List {
    Cursor layout;  // Pairs of a content type and a form.
    std::span<Element> elements;
  };

  struct Fields {
    Value name;
    std::uint64_t folder = 0;
  };

  List read_described_list(Cursor& cursor, Arena& arena) const;
  List read_terminated_list(Cursor& cursor, Bytes layout, Arena& arena) const;
  Element pass_element(Cursor& cursor, Cursor layout) const;
  Fields read_fields(Cursor& cursor, Cursor layout) const;
  Fields fields_of(const List& list, std::uint64_t number) const;

  const Unit* unit_;
  FormSizes forms_;
  Cursor lists_;
  bool counts_from_zero_;
  List folders_;
  List files_;
};

}  // namespace cairn::dwarf
