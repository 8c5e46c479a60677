// Where functions and global variables are declared.
#pragma once

#include <cstdint>
#include <string_view>

#include "symbols/symbolizer.hpp"

namespace cairn::symbols {

struct SourceLine {
  std::string_view file;
  std::uint32_t line = 0;
};

SourceLine declaration_of(const dwarf::Entry& entry, dwarf::DebugInfo& debug_info);

// DWARF has no index of variables by address, so the first question reads every unit.
class GlobalVariables {
 public:
  GlobalVariables(dwarf::DebugInfo& debug_info, Arena& arena)
      : debug_info_(&debug_info), by_address_(arena) {}

  // Of the one that starts at a file address.
  SourceLine declaration_at(std::uint64_t address);

 private:
  dwarf::DebugInfo* debug_info_;
  IntegerMap<dwarf::Entry> by_address_;
  bool is_read_ = false;
};

}  // namespace cairn::symbols
