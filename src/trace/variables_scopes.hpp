// A function's tree of scopes, and the entries of the variables in each (DWARF 5, chapter 3).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/range_index.hpp"
#include "dwarf/entry.hpp"

namespace cairn::trace {

struct Scope {
  dwarf::Entry entry;                    // A function, an inlined call or a block.
  std::span<const IndexedRange> ranges;  // Empty when it covers all of its parent.
  std::uint64_t owner = 0;               // The offset of its function or inlined call.
  std::size_t end = 0;                   // The position of the first scope that is not inside it.

  bool covers(std::uint64_t address) const;
};

struct ScopeTree {
  std::vector<Scope> scopes;  // In preorder, the function first.
  std::vector<dwarf::Entry> call_sites;
};

ScopeTree read_scopes(const dwarf::Entry& function, Arena& arena);

// Compilers describe calls, and move variables from place to place, only when they optimise.
bool is_optimised(const ScopeTree& tree);

// Its named parameters and then its variables, in the order of the source. Those that an optimiser
// has left only in the abstract entry are among them.
std::vector<dwarf::Entry> variables_of(const dwarf::Entry& scope);

// Whether the programmer declared it, and it is not merely `extern`.
bool is_users_variable(const dwarf::Entry& entry);

}  // namespace cairn::trace
