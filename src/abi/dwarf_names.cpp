#include "abi/dwarf_names.hpp"

#include <algorithm>

#include "dwarf/declaration.hpp"
#include "dwarf/units.hpp"

namespace cairn::abi {
namespace {

using dwarf::Attribute;
using dwarf::Entry;
using dwarf::Tag;

// Searching more for a definition would take seconds.
constexpr std::uint64_t largest_searched_info = 64U << 20U;

bool is_class(Tag tag) {
  return tag == Tag::structure_type || tag == Tag::class_type || tag == Tag::union_type;
}

std::string_view name_of(const Entry& entry) {
  return find_inherited(entry, Attribute::name).string();
}

std::string_view qualifier_of(Tag tag) {
  switch (tag) {
    case Tag::const_type: return "const";
    case Tag::volatile_type: return "volatile";
    case Tag::restrict_type: return "restrict";
    case Tag::atomic_type: return "_Atomic";
    default: return {};
  }
}

std::string_view operator_of(Tag tag) {
  switch (tag) {
    case Tag::pointer_type: return "*";
    case Tag::reference_type: return "&";
    case Tag::rvalue_reference_type: return "&&";
    case Tag::ptr_to_member_type: return "::*";
    default: return {};
  }
}

std::string keyword_of(Tag tag) {
  if (tag == Tag::enumeration_type) return "enum ";
  if (tag == Tag::union_type) return "union ";
  return is_class(tag) ? "struct " : "";
}

// GCC writes "long unsigned int".
std::string_view usual_name(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"short int", "short"},
      {"short unsigned int", "unsigned short"},
      {"long int", "long"},
      {"long unsigned int", "unsigned long"},
      {"long long int", "long long"},
      {"long long unsigned int", "unsigned long long"},
      {"__int128 unsigned", "unsigned __int128"},
  };
  for (const auto& [gccs, usual] : spellings) {
    if (name == gccs) return usual;
  }
  return name;
}

std::string joined(std::string left, std::string_view right) {
  if (!right.empty()) (left += ' ') += right;
  return left;
}

std::string brackets(std::optional<std::uint64_t> count) {
  return '[' + (count ? std::to_string(*count) : "") + ']';
}

// Calls `visit(entry, depth)` for all that is declared outside functions.
template <typename Visit>
void for_each_declared(const dwarf::Unit& unit, Visit visit) {
  Entry::root_of(unit).walk([&](const Entry& entry, std::uint32_t depth) {
    const Tag tag = entry.tag();
    const bool is_scope = tag == Tag::name_space || is_class(tag);
    if (is_scope || tag == Tag::enumeration_type || tag == Tag::type_definition)
      visit(entry, depth);
    return is_scope ? dwarf::Step::into : dwarf::Step::over;
  });
}

}  // namespace

Entry target_of(const Entry& entry) {
  const dwarf::Inherited type = find_inherited(entry, Attribute::type);
  return type.value ? type.entry.follow(type.value) : Entry();
}

bool is_alias(Tag tag) { return tag == Tag::type_definition || !qualifier_of(tag).empty(); }

Entry without_aliases(Entry type) {
  constexpr int longest_chain = 64;
  for (int link = 0; link < longest_chain && is_alias(type.tag()); ++link) type = target_of(type);
  return type;
}

std::vector<std::optional<std::uint64_t>> dimensions_of(const Entry& array) {
  std::vector<std::optional<std::uint64_t>> dimensions;
  array.for_each_child([&](const Entry& child) {
    if (child.tag() != Tag::subrange_type) return;
    const dwarf::Value count = child.find(Attribute::count);
    const dwarf::Value bound = count ? count : child.find(Attribute::upper_bound);
    std::optional<std::uint64_t>& dimension = dimensions.emplace_back();
    if (bound && bound.data == nullptr && !child.follow(bound)) {
      dimension = bound.number + (count ? 0 : 1);
    }
  });
  return dimensions;
}

std::string array_name(std::string element, std::optional<std::uint64_t> count) {
  std::size_t place = element.size();
  while (place > 0 && element[place - 1] == ']' && element.rfind('[', place - 1) < place) {
    place = element.rfind('[', place - 1);
  }
  const bool needs_space = place == element.size() && !element.ends_with('*');
  return element.insert(place, std::string(needs_space ? 1 : 0, ' ').append(brackets(count)));
}

std::string DwarfNames::spell(const Entry& type) {
  int budget = 200;  // A damaged type may contain itself.
  return spell(type, "", budget);
}

// C builds a declarator from the inside out, and `declarator` is what there is so far.
std::string DwarfNames::spell(const Entry& type, std::string declarator, int& budget) {
  if (--budget < 0) return "...";
  if (!type) return joined("void", declarator);
  const Tag tag = type.tag();
  if (const std::string qualifier(qualifier_of(tag)); !qualifier.empty()) {
    const Entry target = target_of(type);
    if (!operator_of(target.tag()).empty())
      return spell(target, joined(qualifier, declarator), budget);
    const std::string rest = spell(target, declarator, budget);
    return rest.starts_with(qualifier + ' ') ? rest : joined(qualifier, rest);
  }
  if (!operator_of(tag).empty()) {
    declarator.insert(0, operator_of(tag));
    if (const Entry owner = type.follow(type.find(Attribute::containing_type))) {
      declarator.insert(0, qualified(owner));
    }
    const Entry target = target_of(type);
    const bool binds_tighter =
        target.tag() == Tag::array_type || target.tag() == Tag::subroutine_type;
    return spell(target, binds_tighter ? '(' + declarator + ')' : declarator, budget);
  }
  if (tag == Tag::array_type) {
    for (const auto count : dimensions_of(type)) declarator += brackets(count);
    return spell(target_of(type), declarator, budget);
  }
  if (tag == Tag::subroutine_type) {
    return spell(target_of(type), declarator + spell_parameters(type, budget), budget);
  }
  if (name_of(type).empty()) return joined(keyword_of(tag) + "{...}", declarator);
  const std::string keyword = has_scopes(type.unit().language) ? "" : keyword_of(tag);
  return joined(keyword + qualified(type), declarator);
}

std::string DwarfNames::spell_parameters(const Entry& function, int& budget) {
  std::string list;
  function.for_each_child([&](const Entry& child) {
    if (child.find(Attribute::artificial)) return;
    list += list.empty() ? "" : ", ";
    list += child.tag() == Tag::formal_parameter ? spell(target_of(child), "", budget) : "...";
  });
  return '(' + (list.empty() ? "void" : list) + ')';
}

// Entries do not know their parents, so each unit is walked once to find them.
const std::vector<DwarfNames::Nesting>& DwarfNames::nesting_of(const dwarf::Unit& unit) {
  const auto [found, is_new] = nestings_.try_emplace(&unit);
  std::vector<Nesting>& nesting = found->second;
  if (!is_new) return nesting;
  std::vector<std::uint64_t> open;
  for_each_declared(unit, [&](const Entry& entry, std::uint32_t depth) {
    open.resize(depth);
    if (depth > 0) nesting.push_back({entry.offset(), open.back()});
    open.push_back(entry.offset());
  });
  return nesting;
}

std::string DwarfNames::qualified(const Entry& type) {
  std::string name(usual_name(name_of(type)));
  if (type.tag() == Tag::base_type) return name;
  Entry inner = type.follow(type.find(Attribute::specification));
  if (!inner) inner = type;
  // What dwz moves to a partial unit has no language, and may be C++.
  const dwarf::Language language = inner.unit().language;
  if (!has_scopes(language) && language != dwarf::Language::unknown) return name;
  const std::vector<Nesting>& nesting = nesting_of(inner.unit());
  for (std::uint64_t offset = inner.offset();;) {
    const auto found = std::ranges::lower_bound(nesting, offset, {}, &Nesting::offset);
    if (found == nesting.end() || found->offset != offset) return name;
    offset = found->parent;
    const std::string_view scope = name_of(Entry(inner.unit(), offset));
    if (!scope.empty()) name.insert(0, std::string(scope) + "::");
  }
}

Entry DwarfNames::definition_of(const Entry& declaration) {
  dwarf::Units& units = *declaration.unit().owner;
  if (!has_scopes(declaration.unit().language)) return {};
  const auto [found, is_new] = definitions_.try_emplace(&units);
  Definitions& definitions = found->second;
  if (is_new && units.sections().info.size() <= largest_searched_info) {
    units.for_each([&](const dwarf::Unit& unit) {
      for_each_declared(unit, [&](const Entry& entry, std::uint32_t) {
        if (is_class(entry.tag()) && !entry.find(Attribute::declaration)) {
          definitions.emplace(name_of(entry), entry);
        }
      });
    });
  }
  const std::string wanted = qualified(declaration);
  for (auto [next, end] = definitions.equal_range(name_of(declaration)); next != end; ++next) {
    if (qualified(next->second) == wanted) return next->second;
  }
  return {};
}

}  // namespace cairn::abi
