// What the walk needs to know about a machine. It is data, so one build reads any of them.
#pragma once

#include <cstdint>
#include <span>

#include "base/bytes.hpp"
#include "base/registers.hpp"

namespace cairn::unwind {

// How to leave a frame that has no rule of its own. The CFA (canonical frame address) is the
// stack pointer as it was just before the call.
struct FixedRule {
  static constexpr std::int8_t not_saved = 1;

  std::uint8_t base;           // CFA = this register + `cfa_offset`.
  std::int8_t cfa_offset;      //
  std::int8_t return_address;  // Each of these two is saved at CFA + this offset,
  std::int8_t frame_pointer;   // or is `not_saved`, and still in its register.
};

// Recognises an instruction by its first bytes.
struct Pattern {
  Bytes bytes;
  FixedRule rule;  // How to leave a frame that is about to run it.
};

// Registers are named by their DWARF numbers.
struct Machine {
  std::uint16_t elf_machine;  // EM_*
  std::uint8_t address_size;
  std::uint8_t stack_pointer;
  std::uint8_t frame_pointer;
  std::uint8_t return_address;  // A link register, or a column that stands for one.
  bool return_address_is_pc;    // Expressions read the program counter from that column.
  Registers::Mask preserved;    // The registers that a callee must give back unchanged.

  FixedRule at_entry;          // At the first instruction of any function.
  FixedRule by_frame_pointer;  // In the body of a function that keeps a frame pointer.

  // Instructions at which `by_frame_pointer` would skip a frame: prologues, returns and PLT stubs.
  std::span<const Pattern> frameless;

  // Whether the bytes end with a call instruction, and so could precede a return address.
  bool (*ends_with_call)(Bytes code);

  // Where each register is, by DWARF number, counted in words: in the `user_regs_struct` of
  // ptrace and of core files.
  std::span<const std::uint8_t> kernel_layout;
  std::uint8_t kernel_pc;
};

extern const Machine x86_64;

// Null for a machine that Cairn cannot unwind.
const Machine* machine_for(std::uint16_t elf_machine);

}  // namespace cairn::unwind
