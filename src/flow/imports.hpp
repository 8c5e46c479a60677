// What a module calls in other modules, by the places through which it does so.
//
// The loader writes each imported function's address into a slot: in ELF's GOT, named by a
// relocation, or in PE's import address table. Code calls through the slot itself (-fno-plt,
// dllimport), or calls a stub that jumps through it (the PLT, an import thunk).
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "object/object_file.hpp"

namespace cairn::flow {

struct Import {
  std::uint64_t slot = 0;         // A file address.
  std::string_view name;          // As the linker knows it. Empty for an ordinal or a local ifunc.
  std::string_view library = {};  // Only PE says.
  std::uint16_t ordinal = 0;
  std::uint64_t resolver = 0;    // Of a local ifunc, such as strlen in a static program.
  std::uint64_t definition = 0;  // Where the module has the function itself, as libraries do.
};

class Imports {
 public:
  // `file` must outlive this. Its machine is x86 or x86-64.
  explicit Imports(const object::ObjectFile& file);

  // In order of slot.
  const std::vector<Import>& all() const { return imports_; }

  // Both take file addresses, and give null when there is none.
  const Import* at_slot(std::uint64_t address) const;
  const Import* at_stub(std::uint64_t address) const;

  // What position-independent i386 code keeps in ebx, or 0.
  std::uint64_t table_address() const { return table_address_; }

 private:
  const object::ObjectFile* file_;
  std::vector<Import> imports_;
  std::uint64_t table_address_ = 0;
};

}  // namespace cairn::flow
