// A program's instructions: fetched from memory, and translated into runs when first reached.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/pages.hpp"
#include "check/checker.hpp"
#include "riscv/handlers.hpp"

namespace cairn::riscv {

// How a function's code has given the stack pointer a value other than by adding a constant.
enum class StackReset : std::uint8_t { none, added, copied, loaded, unwound };

class Code {
 public:
  // No run has more instructions between two jumps that count.
  static constexpr std::uint8_t longest_run = 48;

  explicit Code(Core& core);

  // Null where there is no instruction to run.
  std::optional<Instruction> fetch(std::uint64_t address) const;
  const Slot* run_at(std::uint64_t address);

  // Makes `jump` go straight to the run at `address` from now on.
  void link(const Slot* jump, std::uint64_t address);

  // Forgets all runs. With `is_rewritten`, any memory may now hold instructions.
  void forget(bool is_rewritten = false);

  check::Author author_of(std::uint64_t address) const;
  Transfer transfer_of(std::uint64_t address, const Instruction& jump) const;

  // Whether hand-written code raises sp here, and the function goes on.
  bool is_pop(std::uint64_t address, const Instruction& instruction) const;

  // Whether the address is in the prologue of a function that throws exceptions.
  bool is_in_unwinder(std::uint64_t address) const;

  // The last such change on the way from `entry` to `address`.
  StackReset stack_reset(std::uint64_t entry, std::uint64_t address) const;

  // In a checked run: the hand-written functions that are called. Nothing may run on into one.
  bool is_function(std::uint64_t address) const { return functions_.contains(address); }
  void note_function(std::uint64_t address);

 private:
  class Translation;

  Core* core_;
  Pages slots_;
  std::size_t used_ = 0;
  std::uint64_t generation_ = 0;
  bool is_all_code_;
  std::unordered_map<std::uint64_t, const Slot*> runs_;
  std::unordered_set<std::uint64_t> functions_;
  mutable std::unordered_map<std::uint64_t, bool> in_unwinder_;
};

}  // namespace cairn::riscv
