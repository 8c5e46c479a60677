// The instructions that the step recorder steps through. A function is listed, decoded and entered
// in the catalog when it first runs.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "process/live_memory.hpp"
#include "record/emulator.hpp"
#include "record/functions.hpp"
#include "record/user_functions.hpp"

namespace cairn::record {

struct UserFunction {
  const process::LoadedModule* module = nullptr;
  const Callee* callee = nullptr;
  dwarf::Entry entry = {};  // False without DWARF.
  bool is_label = false;
};

// One instruction, at its run-time address.
struct Site {
  x86::Instruction instruction;
  Emulation emulation;
  trace::InstructionId id = 0;
  const UserFunction* function = nullptr;
  bool is_entry = false;
};

class UserCode {
 public:
  // The arguments must outlive it.
  UserCode(trace::Catalog& catalog, FunctionCatalog& functions, std::vector<Pattern>& step_into)
      : catalog_(catalog), functions_(functions), step_into_(step_into) {}

  // Plants a breakpoint at each of the user's functions, by which library code calls back.
  void add(const process::LoadedModule& module, bool is_program, process::LiveMemory& memory);
  void forget(AddressRange range);

  // Null outside user code. Sites last as long as this does.
  const Site* site_at(std::uint64_t address);

  // Whether a call to this import will come to user code in another module.
  bool exports(const std::string& name) const { return exported_.contains(name); }

 private:
  struct Piece : CodePiece {
    const process::LoadedModule* module = nullptr;
    bool is_listed = false;
  };

  void list(const Piece& piece);

  trace::Catalog& catalog_;
  FunctionCatalog& functions_;
  std::vector<Pattern>& step_into_;
  std::map<std::uint64_t, Piece> pieces_;  // By run-time address.
  std::unordered_set<std::string> exported_;
  std::deque<UserFunction> listed_;
  std::deque<Site> sites_;
  std::unordered_map<std::uint64_t, const Site*> by_address_;
};

}  // namespace cairn::record
