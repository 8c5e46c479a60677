// A function's name as someone types it, which may leave out scopes, template arguments and
// parameters.
#pragma once

#include <string_view>

#include "base/text.hpp"
#include "symbols/demangle.hpp"

namespace cairn::symbols {

class NamePattern {
 public:
  NamePattern(std::string_view typed, Arena& arena);

  // Quick tests that rule most names out: of a plain name from DWARF, and of a mangled one.
  bool may_match_plain(std::string_view name) const;
  bool may_match_mangled(std::string_view symbol) const;

  bool matches(std::string_view symbol, std::string_view signature);

 private:
  std::string_view typed_;
  std::string_view stem_;  // The last identifier, as "area" in "Circle::area<int>".
  std::string_view function_;
  std::string_view parameters_;
  bool has_template_arguments_ = false;
  bool is_global_ = false;  // "::area"
  Text workbench_;
};

}  // namespace cairn::symbols
