#include "trace/variables_scopes.hpp"

#include <algorithm>
#include <map>

#include "dwarf/declaration.hpp"
#include "dwarf/ranges.hpp"

namespace cairn::trace {
namespace {

using dwarf::Attribute;
using dwarf::Entry;
using dwarf::Step;
using dwarf::Tag;

Entry origin_of(const Entry& entry) { return entry.follow(entry.find(Attribute::abstract_origin)); }

template <typename Visit>
void for_each_variable(const Entry& scope, Visit visit) {
  scope.walk([&](const Entry& child, std::uint32_t) {
    if (is_users_variable(child)) visit(child);
    return child.tag() == Tag::gnu_formal_parameter_pack ? Step::into : Step::over;
  });
}

}  // namespace

bool Scope::covers(std::uint64_t address) const {
  return ranges.empty() || std::ranges::any_of(ranges, [&](const IndexedRange& part) {
           return part.range.contains(address);
         });
}

ScopeTree read_scopes(const Entry& function, Arena& arena) {
  ScopeTree tree = {.scopes = {{.entry = function, .owner = function.offset()}}};
  std::vector<std::size_t> open = {0};
  const auto close_down_to = [&](std::size_t count) {
    for (; open.size() > count; open.pop_back()) tree.scopes[open.back()].end = tree.scopes.size();
  };
  Vector<IndexedRange> ranges(arena);
  function.walk([&](const Entry& entry, std::uint32_t depth) {
    const Tag tag = entry.tag();
    if (tag == Tag::call_site || tag == Tag::gnu_call_site) tree.call_sites.push_back(entry);
    const bool is_call = tag == Tag::inlined_subroutine;
    if (!is_call && tag != Tag::lexical_block) return Step::over;
    ranges.clear();
    append_ranges(entry, 0, ranges);
    if (ranges.empty() && (is_call || entry.has_code())) return Step::over;
    close_down_to(depth + 1);
    tree.scopes.push_back({.entry = entry,
                           .ranges = arena.copy_array<IndexedRange>(ranges.span()),
                           .owner = is_call ? entry.offset() : tree.scopes[open.back()].owner});
    open.push_back(tree.scopes.size() - 1);
    return Step::into;
  });
  close_down_to(0);
  return tree;
}

bool is_optimised(const ScopeTree& tree) {
  if (!tree.call_sites.empty()) return true;
  // clang moves a few variables in any code, but gives these flags only when it optimises.
  const Entry& function = tree.scopes[0].entry;
  if (!function.find(Attribute::call_all_calls) && !function.find(Attribute::gnu_all_call_sites))
    return false;
  bool has_moving = false;
  for (const Scope& scope : tree.scopes) {
    for_each_variable(scope.entry, [&](const Entry& variable) {
      const dwarf::Value location = variable.find(Attribute::location);
      has_moving = has_moving || (location && location.data == nullptr);
    });
  }
  return has_moving;
}

std::vector<Entry> variables_of(const Entry& scope) {
  // A copy takes the place of its origin, whose offset gives the order.
  std::map<std::pair<bool, std::uint64_t>, Entry> ordered;
  const auto note = [&](const Entry& variable) {
    const Entry origin = origin_of(variable);
    const bool is_local = variable.tag() == Tag::variable;
    ordered[{is_local, (origin ? origin : variable).key()}] = variable;
  };
  for_each_variable(origin_of(scope), note);
  for_each_variable(scope, note);
  // GCC moves the variables of an inlined function into a block that its origin does not have.
  scope.walk([&](const Entry& child, std::uint32_t depth) {
    const Entry origin = origin_of(child);
    if (depth > 0 && origin) ordered.erase({true, origin.key()});
    return child.tag() == Tag::lexical_block ? Step::into : Step::over;
  });
  std::vector<Entry> variables;
  for (const auto& [order, variable] : ordered) variables.push_back(variable);
  return variables;
}

bool is_users_variable(const Entry& entry) {
  if (entry.tag() != Tag::variable && entry.tag() != Tag::formal_parameter) return false;
  const std::string_view name = find_inherited(entry, Attribute::name).string();
  const Entry origin = origin_of(entry);
  if (name.empty() || (origin ? origin : entry).find(Attribute::declaration)) return false;
  // GCC calls a lambda's captures artificial too. The compilers' own names are reserved ones.
  return !(name.starts_with('_') && find_inherited(entry, Attribute::artificial).value);
}

}  // namespace cairn::trace
