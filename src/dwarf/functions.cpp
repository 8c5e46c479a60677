#include "dwarf/functions.hpp"

#include "dwarf/ranges.hpp"

namespace cairn::dwarf {

// Nearly all functions are defined at the top of a unit or namespace, so the quick scan jumps over
// everything else. It misses those inside other functions and classes, such as lambdas.
Functions::Index Functions::scan(const Unit& unit, bool thoroughly) {
  offsets_.clear();
  ranges_.clear();
  bool jumped = false;
  Entry::root_of(unit).walk([&](const Entry& entry, std::uint32_t) {
    if (entry.has_code() && entry.tag() == Tag::subprogram) {
      const std::size_t before = ranges_.size();
      append_ranges(entry, static_cast<std::uint32_t>(offsets_.size()), ranges_);
      if (ranges_.size() > before) offsets_.push_back(entry.offset());
    }
    if (thoroughly || !entry.is_cheap_to_step_over() || entry.tag() == Tag::name_space) {
      return Step::into;
    }
    jumped = true;
    return Step::over;
  });
  return {.offsets = offsets_.copy(), .ranges = RangeIndex(ranges_.copy()), .is_thorough = !jumped};
}

Entry Functions::function_at(const Unit& unit, std::uint64_t address) {
  const auto key = reinterpret_cast<std::uintptr_t>(&unit);
  if (indexes_.find(key) == nullptr) indexes_.insert(key, scan(unit, false));
  Index* index = indexes_.find(key);
  while (index != nullptr) {
    // Of several, the last: assemblers describe each alias of a function, and gdb takes that one.
    const IndexedRange* best = nullptr;
    index->ranges.for_each_containing(address, [&](const IndexedRange& match) {
      if (best == nullptr || match.id > best->id) best = &match;
    });
    if (best != nullptr && best->id < index->offsets.size()) {
      return {unit, index->offsets[best->id]};
    }
    if (index->is_thorough) break;
    *index = scan(unit, true);
  }
  return {};
}

void Functions::read_tree(const Entry& function) {
  scopes_.clear();
  scope_ranges_.clear();
  current_ = {};
  current_key_ = function.key();
  scopes_.push_back({.offset = function.offset()});
  if (scopes_.empty()) return;

  std::uint32_t open = 0;
  function.walk([&](const Entry& entry, std::uint32_t depth) {
    switch (entry.tag()) {
      case Tag::inlined_subroutine: break;
      case Tag::lexical_block:
      case Tag::try_block:
      case Tag::catch_block:
        while (open != 0 && scopes_[open].depth >= depth) open = scopes_[open].parent;
        return Step::into;
      default: return Step::over;
    }
    while (open != 0 && scopes_[open].depth >= depth) open = scopes_[open].parent;
    const auto id = static_cast<std::uint32_t>(scopes_.size());
    if (!scopes_.reserve(id + std::size_t{1})) return Step::stop;
    scopes_.push_back({.offset = entry.offset(), .parent = open, .depth = depth});
    append_ranges(entry, id, scope_ranges_);
    open = id;
    return Step::into;
  });
  current_ = {.scopes = scopes_.span(), .ranges = RangeIndex(scope_ranges_.span())};
}

// A batch visits each function once, in a row, so a tree is kept only when someone comes back.
Functions::Tree* Functions::tree_at(const Unit& unit, std::uint64_t address) {
  const Entry function = function_at(unit, address);
  if (!function) return nullptr;
  if (function.key() == current_key_) return &current_;
  Tree* const* known = trees_.find(function.key());
  if (known != nullptr && *known != nullptr) return *known;

  read_tree(function);
  Tree* kept = nullptr;
  if (known != nullptr) {
    kept = scopes_.arena().make<Tree>(scopes_.copy(), RangeIndex(scope_ranges_.copy()));
  }
  trees_.insert(function.key(), kept);
  return &current_;
}

// GCC lets a call's ranges stray outside its parent's, so do not descend: take the last that fits.
std::uint32_t Functions::innermost(Tree& tree, std::uint64_t address) {
  std::uint32_t last = 0;
  tree.ranges.for_each_containing(
      address, [&](const IndexedRange& match) { last = std::max(last, match.id); });
  return last;
}

void Functions::describe(const Unit& unit, Scope& scope) {
  const Entry entry(unit, scope.offset);
  scope.is_described = true;
  scope.name = function_name(entry);
  entry.for_each_attribute([&](Attribute attribute, Value value) {
    const auto number = static_cast<std::uint32_t>(value.number);
    if (attribute == Attribute::call_file) scope.call_file = number;
    if (attribute == Attribute::call_line) scope.call_line = number;
    if (attribute == Attribute::call_column) scope.call_column = number;
  });
}

}  // namespace cairn::dwarf
