// Makes the listings of one x86 or x86-64 module.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "flow/extents.hpp"
#include "flow/imports.hpp"
#include "flow/listing.hpp"
#include "isa/x86.hpp"
#include "symbols/symbolizer.hpp"

namespace cairn::flow {

// Throws a Failure that names the machine when it is not x86.
isa::x86::Mode x86_mode_of(const object::ObjectFile& file);

class Lister {
 public:
  // `symbolizer` must outlive this, and the views in its listings.
  explicit Lister(symbols::Symbolizer& symbolizer,
                  isa::x86::Syntax syntax = isa::x86::Syntax::intel);

  // Adds the instructions to what `function_at` gave. `bias` is added to every address, those in
  // the text too, for a module that was loaded elsewhere than its file says.
  Listing list(Listing function, std::uint64_t bias = 0);

  // The function that a call to this file address reaches, or through this slot: "puts" for its
  // PLT stub and for its GOT slot. Empty when nothing has a name that starts there.
  std::string callee_at(std::uint64_t address);

  const Imports& imports() const { return imports_; }

  // For functions that have no symbol.
  void add_names(isa::x86::Namer namer) { other_names_ = std::move(namer); }

 private:
  std::string name_of(const Import& import);
  std::string name_of(const object::Symbol& symbol);
  std::string operand_name(std::uint64_t address, const Listing& within);
  std::string note_on(std::uint64_t address, bool is_named);
  ListedInstruction describe(const isa::x86::Instruction& instruction, const Listing& within,
                             isa::x86::RegisterSet table_holders, std::uint64_t bias);

  symbols::Symbolizer* symbolizer_;
  const object::ObjectFile* file_;
  isa::x86::Mode mode_;
  isa::x86::Syntax syntax_;
  Imports imports_;
  isa::x86::Namer other_names_;
};

}  // namespace cairn::flow
