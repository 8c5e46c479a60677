// The variables that DWARF says are in scope at an address, and where each one is just now.
//
// A function's entries are read once. After that a question costs a few comparisons and one small
// expression for each variable, so a recorder may ask at every step.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "abi/dwarf_types.hpp"
#include "abi/machine.hpp"
#include "base/memory.hpp"
#include "base/registers.hpp"
#include "dwarf/debug_info.hpp"
#include "dwarf/expression.hpp"
#include "trace/events.hpp"

namespace cairn::trace {

// Its address tells it apart, and lasts as long as its `Variables`.
struct Declared {
  std::string_view name;
  Storage storage = Storage::local;  // A function's static variable is `global`.
  abi::TypeId type = abi::void_type;
  std::string_view file;
  std::uint32_t line = 0;
  std::uint64_t owner = 0;    // The `dwarf::Call::offset` of its function or inlined call, or 0.
  bool is_optimised = false;  // Its function is, so code may not run in the order of its lines.
};

// One frame of a stopped thread.
struct FrameState {
  Memory* memory = nullptr;
  const Registers* registers = nullptr;
  abi::RegisterFile* wide_registers = nullptr;  // For vector and x87 registers. May be null.
  std::uint64_t file_address = 0;               // In a caller, `CodeAddress::for_lookup()`.
  std::uint64_t bias = 0;
  std::optional<std::uint64_t> cfa = {};
  dwarf::EntryValues* entry_values = nullptr;  // May be null.
};

struct Located {
  Home home = Home::optimised_out;    // Never `out_of_scope`.
  abi::TypeId type = abi::void_type;  // A variable-length array's has its present length.
  std::uint64_t address = 0;          // In memory.

  // Elsewhere. These last until the next question.
  std::optional<abi::Register> in_register = {};  // When it is just one.
  Bytes contents = {};
  Bytes known = {};  // Empty when all of `contents` is; otherwise 0 for each byte that is not.
};

// Serves one module.
class Variables {
 public:
  Variables(dwarf::DebugInfo& debug_info, abi::DwarfTypes& types);
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables();

  // Those of `function`, which is the last of the calls at the address, and of the calls inlined
  // there: outer scopes first, each in the order of the source. Valid until it is next called.
  std::span<const Declared* const> in_scope(const dwarf::Entry& function,
                                            std::uint64_t file_address);

  // Those that the unit defines outside functions, and that have an address.
  std::span<const Declared* const> globals_of(const dwarf::Unit& unit);

  // `variable` must be one of this object's. A global needs only `memory` and `bias`.
  Located locate(const Declared& variable, const FrameState& frame);

  // What `function`, stopped in `caller` at a call, says that it put in a register for `callee`.
  // Nothing unless that call led straight to `callee`, with no tail call in between.
  std::optional<std::uint64_t> passed_to(const dwarf::Entry& callee, abi::Register number,
                                         const dwarf::Entry& function, const FrameState& caller);

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace cairn::trace
