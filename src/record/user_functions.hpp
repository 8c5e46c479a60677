// Which of a module's functions are the user's, and so worth recording.
//
// With DWARF, they are those whose source lies outside the system's include folders, in the program
// or in a library that did not come with the system. Without it they are all of the program's own,
// by its symbols or, when it is stripped, by its call frame information.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "process/modules.hpp"

namespace cairn::record {

// A function, or a part of one that the compiler moved away.
struct CodePiece {
  AddressRange range;     // File addresses.
  bool is_entry = true;   // Calls come to its start. Not so for a ".cold" part.
  bool is_label = false;  // Perhaps no function at all, but a place in one written in assembly.
  std::string name = {};  // Made up, for one that has no symbol.
};

// A function's name, which may leave out scopes and template arguments; or a shell pattern, for the
// names of functions or libraries.
struct Pattern {
  std::string text;
  bool has_matched = false;
};

// Whether the C runtime links this function into every program.
bool is_start_up_code(std::string_view symbol);

// The file address of a program's `main`, even without symbols; or 0.
std::uint64_t find_main(const object::ObjectFile& file);

// With those that any of `more` matches. `module` must have a symbolizer.
std::vector<CodePiece> find_user_functions(const process::LoadedModule& module, bool is_program,
                                           std::vector<Pattern>& more);

}  // namespace cairn::record
