#include "symbols/name_pattern.hpp"

#include <algorithm>

namespace cairn::symbols {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// The spelling that is compared: without blanks, "const" (people write it on either side of a
// type), and tags such as "[abi:cxx11]".
std::string_view normalise(Text& text, std::string_view name, bool keep_template_arguments) {
  text.clear();
  int angles = 0;
  bool in_operator = false;
  for (std::size_t index = 0; index < name.size(); ++index) {
    const char character = name[index];
    if (name.substr(index).starts_with("[abi:")) {
      index = std::min(name.find(']', index), name.size());
    } else if (word_starts_at(name, index, "const")) {
      index += 4;
    } else if (character == ' ') {
      in_operator = in_operator && text.view().ends_with("operator");
    } else {
      const bool is_bracket = !in_operator && !keep_template_arguments;
      if (is_bracket && character == '<') ++angles;
      if (angles == 0) text << character;
      if (is_bracket && character == '>' && angles > 0) --angles;
      in_operator =
          angles == 0 && (text.view().ends_with("operator") ||
                          (in_operator && std::string_view("<>=-").find(character) != nowhere));
    }
  }
  return text.view() == "(void)" ? "()" : text.view();
}

}  // namespace

NamePattern::NamePattern(std::string_view typed, Arena& arena) : typed_(typed), workbench_(arena) {
  const bool is_mangled = append_demangled(workbench_, arena.copy(typed).data());
  const SignatureParts parts = split_signature(is_mangled ? workbench_.copy() : typed);
  const std::string_view bare = arena.copy(normalise(workbench_, parts.function, false));
  const std::size_t scope = bare.rfind("::", bare.find("operator"));
  stem_ = scope == nowhere ? bare : bare.substr(scope + 2);
  if (stem_.starts_with("operator")) stem_ = "operator";
  if (is_mangled) return;

  function_ = arena.copy(normalise(workbench_, parts.function, true));
  parameters_ = arena.copy(normalise(workbench_, parts.parameters, true));
  has_template_arguments_ = function_ != bare;
  is_global_ = function_.starts_with("::");
  if (is_global_) function_.remove_prefix(2);
}

bool NamePattern::may_match_plain(std::string_view name) const {
  if (!name.starts_with(stem_)) return false;
  return name.size() == stem_.size() || name[stem_.size()] == '<' || stem_ == "operator";
}

bool NamePattern::may_match_mangled(std::string_view symbol) const {
  if (stem_ == "operator") return true;
  return symbol.find(stem_.substr(stem_.starts_with('~') ? 1 : 0)) != nowhere;
}

bool NamePattern::matches(std::string_view symbol, std::string_view signature) {
  if (symbol == typed_) return true;
  if (function_.empty()) return false;
  const SignatureParts parts = split_signature(signature);
  // Where the parameters are not known, as in C, any will do.
  if (!parameters_.empty() && !parts.parameters.empty() &&
      normalise(workbench_, parts.parameters, true) != parameters_) {
    return false;
  }
  std::string_view name = normalise(workbench_, parts.function, has_template_arguments_);
  if (!name.ends_with(function_)) return false;
  name.remove_suffix(function_.size());
  return name.empty() || (!is_global_ && name.ends_with("::"));
}

}  // namespace cairn::symbols
