// What each instruction does, once. Checked runs, unchecked runs and single steps all use these.
#pragma once

#include "riscv/core.hpp"

namespace cairn::riscv {

// What a jal or jalr means for the call stack.
enum class Transfer : std::uint8_t { jump, call, return_to_caller };

// Fills in the handler and operands of any instruction but a jump. With `is_checked`, accesses to
// the stack go through the checker. An instruction of the `system` kind gets `stop_before`.
void compile(Slot& slot, const Instruction& instruction, const Core& core, bool is_checked);

// A jump that is not direct goes to rs1 + immediate.
Handler jump_handler(Transfer transfer, bool is_direct, bool is_checked);

// Null for an instruction that is not about floats.
Handler float_handler(Op op);

// Whether the instruction stores a register that the checker judges at the store, not in its block.
bool is_save(const Instruction& instruction, const check::Checker& checker);

// One handler that does the work of two in a row, or null.
Handler fuse(Handler first, Handler second);

// Gives each prologue and epilogue of a run one handler.
void fuse_frames(std::span<Slot> run, const Core& core);

// For a checked instruction that raises sp in the middle of a function.
Handler pop_handler();

void stop_before(const Slot* slot, Core& core, std::int64_t budget);
void stop_with(const Slot* slot, Core& core, std::int64_t budget, FaultKind fault);

// Ends a run that has grown long. Its `address` is the next instruction's.
Handler onward_handler();

// Begins a basic block. Its `operands` are the bits of what it uses, and `constant` what it writes.
Handler block_handler();

// The number, 0 to 63, of the register that a store or a load moves.
std::uint8_t moved_register(const Instruction& instruction);

}  // namespace cairn::riscv
