// Enters a RISC-V program's instructions and functions in a trace's catalog as they first run, and
// says which functions are the user's.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "record/user_code.hpp"
#include "riscv/machine.hpp"
#include "riscv/register_use.hpp"

namespace cairn::record {

class RiscvCode {
 public:
  struct Site {
    trace::InstructionId id = 0;
    const UserFunction* function = nullptr;  // The one whose listing has it, once that is called.
  };

  // The arguments must outlive it.
  RiscvCode(const riscv::Machine& machine, trace::Catalog& catalog,
            std::vector<Pattern>& step_into);

  // `instruction` is what the machine found there, for code that the program wrote itself.
  Site site_at(std::uint64_t address, const riscv::Instruction& instruction);

  // Whether a call to `entry` is stepped. A library has many functions that only it calls.
  bool is_users(std::uint64_t entry, bool is_called_by_user) const;

  // Whether a jump to here is a tail call.
  bool begins_function(std::uint64_t address) const;

  // The machine must be at the entry, as the arguments' values suggest their types.
  const UserFunction& user_function(std::uint64_t entry);
  const Callee& library_function(std::uint64_t entry, abi::RegisterFile& registers, Memory& memory);

  FunctionCatalog& functions() { return functions_; }

 private:
  flow::Listing extent_from(std::uint64_t address, bool must_start_there) const;
  trace::Function list(const flow::Listing& extent);
  abi::Signature signature_from_code(std::uint64_t entry, std::vector<abi::Register>& registers);
  char type_letter_for(abi::Register number) const;

  const riscv::Machine* machine_;
  const riscv::Image* image_;
  trace::Catalog* catalog_;
  process::Modules no_modules_;
  process::LoadedModule module_;
  FunctionCatalog functions_;
  riscv::RegisterUses uses_;

  std::map<std::uint64_t, std::uint64_t> extents_;  // From each function's start to its end.
  std::vector<AddressRange> users_code_;            // Of an executable, in order.
  bool has_own_dwarf_ = false;
  bool has_c_library_ = false;

  std::map<std::uint64_t, trace::Function> listed_;
  std::map<std::uint64_t, UserFunction> user_functions_;
  std::unordered_map<std::uint64_t, Site> sites_;
};

}  // namespace cairn::record
