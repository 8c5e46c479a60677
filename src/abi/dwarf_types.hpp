// Fills the type model from DWARF (DWARF 5, chapter 5).
#pragma once

#include <cstdint>
#include <memory>

#include "abi/passing.hpp"
#include "abi/types.hpp"
#include "dwarf/entry.hpp"

namespace cairn::abi {

// Only ever appends to `types`, which must start with void. A type is whole, with all that it
// refers to, by the time that its number is returned. One reader serves any number of modules.
class DwarfTypes {
 public:
  explicit DwarfTypes(Types& types);
  DwarfTypes(const DwarfTypes&) = delete;
  DwarfTypes& operator=(const DwarfTypes&) = delete;
  ~DwarfTypes();

  const Types& types() const;

  // From now on a pointer leads to an opaque type, unless it is to a scalar or in a standard
  // container. Otherwise nearly any signature reaches most of its unit's types.
  void stop_at_pointers();

  // The type of a variable, parameter or member, or the result of a function.
  TypeId type_of(const dwarf::Entry& owner);

  Signature signature_of(const dwarf::Entry& function);

  // The same number each time.
  TypeId array_of(TypeId element, std::uint64_t count);

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace cairn::abi
