// What a function or variable is called, and where it is declared.
//
// An entry for code rarely says so itself. An inlined or specialised copy points to an abstract
// entry by DW_AT_abstract_origin, and a C++ definition points to the declaration in its class or
// namespace by DW_AT_specification (DWARF 5, sections 3.3.8 and 2.13.2).
#pragma once

#include <cstdint>
#include <string_view>

#include "base/text.hpp"
#include "dwarf/entry.hpp"

namespace cairn::dwarf {

// A value, and the entry that has it.
struct Inherited {
  Entry entry;
  Value value;

  std::string_view string() const { return value ? entry.unit().string(value) : ""; }
};

// The attribute, from `entry` or else from the entries that it is a copy or definition of.
Inherited find_inherited(const Entry& entry, Attribute attribute);

struct FunctionName {
  std::string_view text;
  bool is_linkage_name = false;
};

// The name that the linker knows. Compilers leave that out in C, where the plain name is the same,
// and GCC does for C++ functions that are local to their file; they get the plain name.
FunctionName function_name(const Entry& function);

// Appends the plain name, after the namespaces and classes that it is declared in.
void append_qualified_name(Text& text, const Entry& entry);

}  // namespace cairn::dwarf
