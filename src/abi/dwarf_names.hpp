// What DWARF's types are called, and where one that a unit only declares is defined.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dwarf/entry.hpp"

namespace cairn::abi {

// What an entry's DW_AT_type refers to. False for void.
dwarf::Entry target_of(const dwarf::Entry& entry);

// A typedef or a qualifier: another name for its target.
bool is_alias(dwarf::Tag tag);
dwarf::Entry without_aliases(dwarf::Entry type);

// An array's dimensions, outermost first. Nothing for one that is no constant.
std::vector<std::optional<std::uint64_t>> dimensions_of(const dwarf::Entry& array);

// `element` with a dimension added outside any that it has: "int [2][3]" from "int [3]".
std::string array_name(std::string element, std::optional<std::uint64_t> count);

class DwarfNames {
 public:
  // As a cast would spell it: "const char *", "int (*)(int)", "std::vector<int, …>".
  std::string spell(const dwarf::Entry& type);

  // The name after the namespaces and classes that it is in.
  std::string qualified(const dwarf::Entry& type);

  // C++ compilers describe a class in full only where its constructor or vtable is. False when no
  // unit of the module does.
  dwarf::Entry definition_of(const dwarf::Entry& declaration);

 private:
  struct Nesting {
    std::uint64_t offset;
    std::uint64_t parent;
  };
  using Definitions = std::unordered_multimap<std::string_view, dwarf::Entry>;

  std::string spell(const dwarf::Entry& type, std::string declarator, int& budget);
  std::string spell_parameters(const dwarf::Entry& function, int& budget);
  const std::vector<Nesting>& nesting_of(const dwarf::Unit& unit);

  std::unordered_map<const dwarf::Unit*, std::vector<Nesting>> nestings_;  // In order of offset.
  std::unordered_map<const dwarf::Units*, Definitions> definitions_;
};

}  // namespace cairn::abi
