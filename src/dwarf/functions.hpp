// Which function of a unit holds an address, and which calls were inlined there.
//
// An inlined call is a DW_TAG_inlined_subroutine below the function, or below the call that it was
// inlined into (DWARF 5, section 3.3.8.2). It has the ranges of its code and the place of the call.
#pragma once

#include <cstdint>
#include <span>

#include "base/integer_map.hpp"
#include "base/range_index.hpp"
#include "dwarf/declaration.hpp"

namespace cairn::dwarf {

// A function, or a call inlined into one.
struct Scope {
  static constexpr std::uint32_t none = UINT32_MAX;

  std::uint64_t offset = 0;
  std::uint32_t parent = none;
  std::uint32_t depth = 0;

  // The rest is read when first needed.
  bool is_described = false;
  std::uint32_t call_file = 0;
  std::uint32_t call_line = 0;
  std::uint32_t call_column = 0;
  FunctionName name;
};

class Functions {
 public:
  explicit Functions(Arena& arena)
      : indexes_(arena),
        trees_(arena),
        offsets_(arena),
        ranges_(arena),
        scopes_(arena),
        scope_ranges_(arena) {}

  // Calls `visit(scope)` for the inlined calls at `address`, innermost first, and then for the
  // function. Not at all when the unit has no function there.
  template <typename Visit>
  void for_each_scope(const Unit& unit, std::uint64_t address, Visit visit) {
    Tree* tree = tree_at(unit, address);
    if (tree == nullptr) return;
    for (std::uint32_t index = innermost(*tree, address); index < tree->scopes.size();) {
      Scope& scope = tree->scopes[index];
      if (!scope.is_described) describe(unit, scope);
      visit(scope);
      index = scope.parent;
    }
  }

 private:
  struct Index {
    std::span<const std::uint64_t> offsets;  // Of functions, by the id of a range.
    RangeIndex ranges;
    bool is_thorough = false;
  };

  // One function's scopes in preorder, itself first.
  struct Tree {
    std::span<Scope> scopes;
    RangeIndex ranges;
  };

  Tree* tree_at(const Unit& unit, std::uint64_t address);
  Entry function_at(const Unit& unit, std::uint64_t address);
  Index scan(const Unit& unit, bool thoroughly);
  void read_tree(const Entry& function);
  static std::uint32_t innermost(Tree& tree, std::uint64_t address);
  static void describe(const Unit& unit, Scope& scope);

  IntegerMap<Index> indexes_;
  IntegerMap<Tree*> trees_;  // Null for a function that has been visited once.
  Vector<std::uint64_t> offsets_;
  Vector<IndexedRange> ranges_;

  // The latest function's tree, which lives in the two vectors.
  std::uint64_t current_key_ = 0;
  Tree current_;
  Vector<Scope> scopes_;
  Vector<IndexedRange> scope_ranges_;
};

}  // namespace cairn::dwarf
