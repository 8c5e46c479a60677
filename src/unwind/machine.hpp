// What the walk needs to know about a machine. It is data, so one build reads any of them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/bytes.hpp"
#include "base/memory.hpp"
#include "base/registers.hpp"

namespace cairn::unwind {

// How to leave a frame that has no rule of its own. The CFA (canonical frame address) is the
// stack pointer as it was just before the call.
struct FixedRule {
  static constexpr std::int32_t not_saved = 1;

  // CFA = the register `base` + `cfa_offset`.
  std::uint8_t base;
  std::int32_t cfa_offset;

  // Each is saved at CFA + this offset, or is `not_saved` and still in its register.
  std::int32_t return_address;
  std::int32_t frame_pointer;
};

// Recognises where a frame is by the code around it.
struct Pattern {
  std::string_view code;  // Bytes in hex. "??" is any byte, and "|" marks the frame's address.
  FixedRule rule;
};

struct CallInstruction {
  std::optional<std::uint64_t> target;  // Empty when the call is indirect.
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

  // The saved frame pointer and return address may lie anywhere in a frame, so `by_frame_pointer`
  // gives only the least that the CFA can be.
  bool frame_record_floats = false;
  bool signs_return_addresses = false;

  // Instructions at which `by_frame_pointer` would skip a frame: prologues, returns and PLT stubs.
  std::span<const Pattern> frameless;

  // The code that a signal handler returns to, as patterns, where the kernel gives it no usable
  // rules. The interrupted registers are then in `kernel_layout`, this far above the stack pointer.
  std::span<const std::string_view> signal_return = {};
  std::uint16_t signal_registers = 0;

  // The call that would return to `address`, given the `longest_call` bytes of code before it.
  static constexpr std::size_t longest_call = 8;
  std::optional<CallInstruction> (*call_before)(std::uint64_t address, Bytes code);

  // How to leave the frame at `address`, going by its function's instructions; null where that is
  // not needed. An interrupted function may have been `entered` by the newest call; others have
  // not.
  std::optional<FixedRule> (*read_code)(Memory& memory, std::uint64_t address,
                                        std::optional<std::uint64_t> entered) = nullptr;

  // Where each register is, by DWARF number, counted in words: in the `user_regs_struct` of
  // ptrace and of core files.
  static constexpr std::uint8_t nowhere = UINT8_MAX;
  std::span<const std::uint8_t> kernel_layout;
  std::uint8_t kernel_pc;
};

extern const Machine x86_64;
extern const Machine aarch64;
extern const Machine riscv64;

// Null for a machine that Cairn cannot unwind.
const Machine* machine_for(std::uint16_t elf_machine);

}  // namespace cairn::unwind
