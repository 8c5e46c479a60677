// From a target triple, such as i686-pc-windows-msvc, to its rows of the table.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "abi/passing.hpp"

namespace cairn::abi {

struct Target {
  std::string triple;
  const Convention* convention = nullptr;  // Of a function that does not name its own.
  bool is_chosen = false;                  // By the user, and not by default.
};

// Each triple with each of the named conventions that it has, or else with its default. Lists of
// one length are paired in order where they fit. Throws a Failure for a name that nothing fits.
std::vector<Target> choose_targets(std::span<const std::string> triples,
                                   std::span<const std::string> names);

// "regparm1" to "regparm3" tell those rows apart. Null when the platform has no such row.
const Convention* find_variant(const Convention& sibling, std::string_view name);

// A function, as it is declared for one target.
struct Prototype {
  std::string name;  // With its namespaces and classes.
  std::string declaration;
  std::string symbol;
  Convention convention;  // A copy, as GCC can combine regparm with stdcall.
  Signature signature;
  Passing passing;
};

struct Prototypes {
  Target target;
  Types types = {{.name = "void"}};
  std::vector<Prototype> functions = {};
};

}  // namespace cairn::abi
