#include "dwarf/declaration.hpp"

#include <algorithm>
#include <array>

namespace cairn::dwarf {
namespace {

// Calls `visit(entry, attribute, value)` along the chain of origins, until `is_done()`.
template <typename Visit, typename IsDone>
void for_each_inherited(Entry entry, Visit visit, IsDone is_done) {
  constexpr int longest_chain = 16;  // Real ones have up to four links; a damaged one may loop.
  for (int link = 0; link < longest_chain && entry; ++link) {
    Value origin;
    entry.for_each_attribute([&](Attribute attribute, Value value) {
      if (attribute == Attribute::abstract_origin || attribute == Attribute::specification) {
        origin = value;
      }
      visit(entry, attribute, value);
    });
    if (is_done()) return;
    entry = entry.follow(origin);
  }
}

// The name that `scope` lends to what is declared in it. Empty when it lends none.
std::string_view scope_name(const Entry& scope) {
  const std::string_view name = find_inherited(scope, Attribute::name).string();
  switch (scope.tag()) {
    case Tag::name_space: return name.empty() ? "(anonymous namespace)" : name;
    case Tag::class_type:
    case Tag::structure_type:
    case Tag::union_type:
    case Tag::enumeration_type: return name;
    default: return {};
  }
}

// Entries do not know their parents, so come down from the root.
void append_scopes(Text& text, const Entry& target) {
  constexpr std::uint32_t deepest = 32;
  std::array<std::uint64_t, deepest> ancestors{};
  std::uint32_t count = 0;
  Entry::root_of(target.unit()).walk([&](const Entry& entry, std::uint32_t depth) {
    if (entry.offset() >= target.offset()) {
      count = std::min(depth, deepest);
      return Step::stop;
    }
    if (depth < deepest) ancestors[depth] = entry.offset();
    const std::uint64_t sibling = entry.sibling();
    return sibling != 0 && sibling <= target.offset() ? Step::over : Step::into;
  });

  const std::size_t start = text.size();
  for (const std::uint64_t offset : std::span(ancestors).first(count)) {
    const Entry scope(target.unit(), offset);
    if (scope.tag() == Tag::subprogram) text.truncate(start);  // A local class stands alone.
    if (const std::string_view name = scope_name(scope); !name.empty()) text << name << "::";
  }
}

}  // namespace

Inherited find_inherited(const Entry& entry, Attribute attribute) {
  Inherited found;
  for_each_inherited(
      entry,
      [&](const Entry& holder, Attribute seen, Value value) {
        if (seen == attribute) found = {.entry = holder, .value = value};
      },
      [&] { return static_cast<bool>(found.value); });
  return found;
}

FunctionName function_name(const Entry& function) {
  Inherited plain;
  Inherited linkage;
  for_each_inherited(
      function,
      [&](const Entry& holder, Attribute attribute, Value value) {
        if (attribute == Attribute::linkage_name || attribute == Attribute::mips_linkage_name) {
          linkage = {.entry = holder, .value = value};
        } else if (attribute == Attribute::name && !plain.value) {
          plain = {.entry = holder, .value = value};
        }
      },
      [&] { return static_cast<bool>(linkage.value); });
  if (linkage.value) return {.text = linkage.string(), .is_linkage_name = true};
  return {.text = plain.string()};
}

void append_qualified_name(Text& text, const Entry& entry) {
  // The last link of the chain is the declaration, which stands in the right scope.
  Entry declaration = entry;
  for_each_inherited(
      entry, [&](const Entry& holder, Attribute, Value) { declaration = holder; },
      [] { return false; });
  if (declaration) append_scopes(text, declaration);
  text << find_inherited(entry, Attribute::name).string();
}

}  // namespace cairn::dwarf
